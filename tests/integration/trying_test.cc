// `penstock test` and `penstock preview`.

#include "support/live.h"
#include "support/plugin.h"
#include "support/receiver.h"
#include "support/test.h"

namespace penstock {
namespace {

const std::string pipeline = R"(source: {brokers: "${UNSET}", topics: [orders], group: g}
transforms:
  - filter: value.n ~= 0
  - set: {value.half: value.n // 2}
sinks:
  db: {type: postgres, url: "${UNSET}", table: t}
  out: {type: file, path: out.jsonl, when: value.n > 5}
)";

}  // namespace

TEST_CASE("every example and every script of the library passes its cases", "[trying]") {
  const Scratch scratch;
  build_plugin(scratch, "journal", journal_source());
  Lines command{PENSTOCK_PROGRAM, "test", source_file("lua/library.yaml")};
  for (const auto& entry : std::filesystem::recursive_directory_iterator{source_file("configs")}) {
    if (entry.path().extension() == ".yaml") command.push_back(entry.path());
  }
  Program program{command, {{"PLUGIN", scratch.path("journal.so")}}};
  const int status = program.wait();
  INFO(program.out() << program.log());
  CHECK(status == 0);
  CHECK(count_in(program.out(), " passed") > 15);
}

TEST_CASE("a failing case says where and how", "[trying]") {
  const Scratch scratch;
  scratch.write("p.yaml", pipeline);
  scratch.write("p.test.yaml", R"(tests:
  - {name: right, input: {value: {n: 4}}, expect: {sinks: {db: [{half: 2.0, n: 4}], out: []}}}
  - {name: row, input: {value: {n: 6}}, expect: {sinks: {db: [{n: "6", x: 1}], out: []}}}
  - {name: drop, input: {value: {n: 1}}, expect: {dropped: true}}
  - {name: kept, input: {value: {n: 0}}, expect: {dead_letter: script_error}}
  - {name: letter, input: {value: {}}, expect: {sinks: {db: []}}}
)");
  const auto program = penstock({"test", "p.yaml", "p.test.yaml"}, scratch.path());
  CHECK(program->wait() == 1);
  CHECK_CONTAINS(program->out(), R"(p.test.yaml:3:5: FAILED: row
  db[1].n: expected "6", got 6
  db[1].x: expected 1, got nothing
  db[1].half: expected nothing, got 3
  out[1]: expected nothing, got {"n":6,"half":3}
p.test.yaml:4:5: FAILED: drop
  expected the record to be dropped, but sink "db" got {"n":1,"half":0}
p.test.yaml:5:5: FAILED: kept
  dead letter: expected script_error, got none
p.test.yaml:6:5: FAILED: letter
  dead letter: expected none, got script_error in step "set-2": p.yaml:4:)");
  CHECK_CONTAINS(program->out(), "p.yaml: 1 test passed, 4 failed\n");
  CHECK_CONTAINS(
      penstock({"test", "--json", "p.yaml"}, scratch.path())->out(),
      R"({"passed":1,"failed":4,"files":[{"file":"p.yaml","problems":[],"tests":[{"name":"right","line":2,"passed":true,"differences":[]},)");
}

TEST_CASE("a case that could not fail, or a faulty one, is an error in its file", "[trying]") {
  const auto [cases, message] = GENERATE(table<std::string, std::string>({
      {"", "the pipeline's cases go there"},
      {"tests: []", "needs at least one test"},
      {"tests: [{name: a, input: {}, expect: {}}]", R"("expect" says nothing)"},
      {"tests: [{name: a, input: {}, expect: {sinks: {}}}]", R"("expect" says nothing)"},
      {"tests: [{name: a, input: {}, expect: {droped: true}}]", R"(did you mean "dropped"?)"},
      {"tests: [{name: a, input: {}, expect: {sinks: {bd: []}}}]", "it has db, out"},
      {"tests: [{name: a, input: {}, expect: {sinks: {db: {n: 1}}}}]", "takes a list"},
  }));
  const Scratch scratch;
  scratch.write("p.yaml", pipeline);
  if (!cases.empty()) scratch.write("p.test.yaml", cases);
  const auto program = penstock({"test", "p.yaml"}, scratch.path());
  CHECK(program->wait() == 2);
  CHECK_CONTAINS(program->log(), message);
}

TEST_CASE("a case calls no service, and fails if it has no answer for one", "[trying]") {
  const Scratch scratch;
  const Receiver service;
  scratch.write("p.yaml", fmt::format("{}transforms: [http: {{url: '{}/a', into: value}}]\n{}",
                                      offline_source, service.url(), file_sink));
  scratch.write(
      "p.test.yaml",
      "tests: [{name: a, input: {value: 1}, answers: [url: /b], expect: {dropped: false}}]");
  CHECK_CONTAINS(penstock({"test", "p.yaml"}, scratch.path())->out(),
                 R"(/a, and "answers" has none)");
  CHECK(service.arrived() == 0);
}

TEST_CASE("preview shows each line's fate, and writes nothing", "[trying]") {
  const Scratch scratch;
  scratch.write("p.yaml", pipeline);
  scratch.write("in.jsonl", "\xEF\xBB\xBF{\"n\":6,\"s\":\"\xc2\x9b\"}\r\n\r\n{\"n\":0}\r\nnope");
  const auto program = penstock({"preview", "p.yaml", "--input", "in.jsonl"}, scratch.path());
  CHECK(program->wait() == 0);
  CHECK_CONTAINS(program->out(), R"(orders-0-0
  db: {"n":6,"s":"\xc2\x9b","half":3}
  out: {"n":6,"s":"\xc2\x9b","half":3}
orders-0-1
  dropped by a step
orders-0-2
  dead letter: invalid_json in the source: )");
  CHECK(scratch.files("") == Lines{"in.jsonl", "p.yaml"});
  CHECK(penstock({"preview", "p.yaml", "--input", "missing"}, scratch.path())->wait() == 2);
}

TEST_CASE("preview reads the topic beside its group, and leaves the group alone", "[trying]") {
  const Live live;
  const Receiver service{
      [](const Receiver::Request& request) { return Receiver::Response{.body = request.body}; }};
  live.produce(numbers(0, 50));
  broker::commit(live.group, live.topic, 20);
  const std::string file =
      live.write(fmt::format("transforms: [http: {{url: '{}', body: -value, into: value}}]\n{}",
                             service.url(), file_sink));
  const auto [from, first] =
      GENERATE(table<std::string, int>({{"latest", 47}, {"earliest", 0}, {"committed", 20}}));
  const auto program = penstock({"preview", file, "-n", "3", "--json", "--from", from});
  CHECK(program->wait() == 0);
  const Lines lines = lines_of(program->out());
  REQUIRE(lines.size() == 3);
  CHECK_CONTAINS(lines[2], fmt::format(R"("id":"{}-0-{}","to":{{}},"data":{}}}])", live.topic,
                                       first + 2, -first - 2));
  CHECK(live.committed() == 20);
  CHECK(live.output().empty());
  CHECK_FALSE(broker::has_topic(live.group + ".dlq"));
}

}  // namespace penstock
