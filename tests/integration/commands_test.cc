#include "base/files.h"
#include "base/text.h"
#include "support/live.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("help has examples, and wrong usage exits 2", "[commands]") {
  CHECK_CONTAINS(penstock({"--help"})->out(), "penstock run orders.yaml --until-end");
  CHECK_CONTAINS(penstock({"demo", "--help"})->out(), "--input orders.jsonl");
  CHECK_CONTAINS(penstock({"--version"})->out(), "librdkafka 2.");
  CHECK_CONTAINS(penstock({"valdate"})->log(), R"(did you mean "validate"?)");
  for (const Lines& arguments : {Lines{},
                                 {"run"},
                                 {"run", "missing.yaml"},
                                 {"run", "a", "--nope"},
                                 {"demo", "a.yaml"},
                                 {"validate", "."}}) {
    CHECK(penstock(arguments)->wait() == 2);
  }
}

TEST_CASE("validate takes every example, and reports each faulty file", "[commands]") {
  Lines arguments{"validate"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator{source_file("configs")}) {
    // That one needs its library built.
    if (entry.path().extension() == ".yaml" && entry.path().stem() != "journal")
      arguments.push_back(entry.path());
  }
  CHECK(penstock(arguments)->wait() == 0);
  const Scratch scratch;
  scratch.write("bad.yaml", offline_source + "sinks: {o: {type: stdot}}"s);
  const auto program = penstock({"validate", "--json", "bad.yaml"}, scratch.path());
  CHECK(program->wait() == 2);
  CHECK_CONTAINS(program->out(),
                 R"({"files":[{"file":"bad.yaml","valid":false,"problems":["bad.yaml:2:13: )");
}

TEST_CASE("the reference in docs/ is the one that the options give", "[commands]") {
  INFO("run make docs");
  CHECK(
      (penstock({"reference"})->out() == read_file(source_file("docs/reference.md"), MiB).value()));
}

TEST_CASE("the demo accounts for every order, and leaves what it takes to run it again",
          "[commands]") {
  const Scratch scratch;
  const auto demo = penstock({"demo"}, scratch.path());
  CHECK(demo->wait() == 0);
  for (const char* row : {"read                2,000", "dropped               100",
                          "retried                 2", "delivered           1,894  to archive",
                          "dead-lettered           6", "committed           2,000"}) {
    CHECK_CONTAINS(demo->out(), row);
  }
  CHECK(scratch.lines("penstock-demo/archive.jsonl").size() == 1894);
  CHECK(scratch.lines("penstock-demo/dead-letters.jsonl").size() == 6);
  const auto again = penstock(
      {"demo", "penstock-demo/orders.yaml", "--input", "penstock-demo/orders.jsonl", "--json"},
      scratch.path());
  CHECK_CONTAINS(
      again->out(),
      R"("dead_letters":{"invalid_json":2,"script_error":4},"committed":2000,"folder":"penstock-demo-2"})");
}

TEST_CASE("the demo takes the user's lines as they are saved, and far more than its broker holds",
          "[commands]") {
  const Scratch scratch;
  scratch.write("p.yaml",
                "source: {brokers: '${NO_BROKERS_HERE}', topics: ['^x'], group: g, start_from: "
                "latest, tls: true}\nsinks: {o: {type: stdout, body: value.n}}");
  std::string input = "\xEF\xBB\xBF";
  for (int n = 0; n < 30'000; ++n)
    input += fmt::format("{{\"n\":{},\"pad\":\"{:{}}\"}}\r\n{}", n, "", n == 777 ? 4000 * KiB : 600,
                         n % 9 == 0 ? " \r\n" : "");
  scratch.write("in.jsonl", input + R"({"n":30000})");
  const auto demo = penstock({"demo", "p.yaml", "--input", "in.jsonl"}, scratch.path());
  CHECK(demo->wait() == 0);
  CHECK((lines_of(demo->out()) == numbers(0, 30'001)));
  CHECK_CONTAINS(demo->log(), "committed          30,001");
  scratch.write("in.jsonl", "1\n" + std::string(5 * MiB, '1'));
  const auto refused = penstock({"demo", "p.yaml", "--input", "in.jsonl"}, scratch.path());
  CHECK(refused->wait() == 2);
  CHECK_CONTAINS(refused->log(), "line 2 is longer than 4MiB");
}

TEST_CASE("a JSON log is one object a line, whatever the records hold", "[commands]") {
  const Live live;
  live.produce({R"("a\n\"b\u001b")"});
  const auto program = live.finish(
      script_pipeline("log.info(value) reject(value)", file_sink + "log: {format: json}"));
  Offline reader{
      "sinks: {o: {type: stdout, format: lines, body: 'value.level .. \" \" .. value.message', "
      "when: value.time}}"};
  std::string messages;
  for (const std::string& line : lines_of(program->log())) messages += reader(line) + "\n";
  CHECK_FALSE(messages.contains("invalid_json"));
  CHECK_CONTAINS(messages, "info assigned " + live.topic + " [0]\n");
  CHECK_CONTAINS(messages, R"(with script_error: a\x0a"b\x1b)");
  CHECK_CONTAINS(messages, "info stopped: read 1, delivered 0 to out, dead-lettered 1");
}

}  // namespace penstock
