#include "base/machine.h"
#include "support/live.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("a dead letter holds the record as it was consumed, and says why", "[dead letters]") {
  const Live live;
  const TestHeaders headers{{"null", std::nullopt},
                            {"empty", ""},
                            {"twice", "1"},
                            {"raw", "\xFF\0\x01"s},
                            {"twice", "2"}};
  broker::produce(live.topic, {{"1"},
                               {R"({ "a": 1.10 })", "\xFF", headers, 0, 1700000000123},
                               {"{\"s\":\"caf\xE9\"}"},
                               {""},
                               {"2"}});
  const auto started = wall_time();
  const std::string script =
      "if type(value) == 'table' then record.key = 'k' value.a = 2 record.headers.twice = nil "
      "reject('no\\n\\27[2J') end";
  CHECK(live.finish(script_pipeline(script, file_sink))->wait() == 0);
  CHECK(live.output() == Lines{"1", "2"});

  const auto letters = live.letters();
  REQUIRE(letters.size() == 3);
  const TestRecord& letter = letters[0];
  TestHeaders expected = headers;
  expected.insert(expected.end(),
                  {{"dlq.version", "1"},
                   {"dlq.id", live.group + "/" + live.topic + "-0-1/transform/script-1"},
                   {"dlq.topic", live.topic},
                   {"dlq.partition", "0"},
                   {"dlq.offset", "1"},
                   {"dlq.timestamp", "1700000000123"},
                   {"dlq.group", live.group},
                   {"dlq.pipeline", "orders"},
                   {"dlq.stage", "transform"},
                   {"dlq.component", "script-1"},
                   {"dlq.error.type", "script_error"},
                   {"dlq.error.message", R"(no\x0a\x1b[2J)"},
                   {"dlq.attempts", "1"},
                   {"dlq.failed_at", letter.header("dlq.failed_at")},
                   {"dlq.host", host_name()},
                   {"dlq.replays", "0"}});
  CHECK(letter.headers == expected);
  CHECK(letter.key == "\xFF");
  CHECK(letter.value == R"({ "a": 1.10 })");
  CHECK(parse_time(letter.header("dlq.failed_at")) >= started);
  CHECK(letter.timestamp >= started.time_since_epoch().count());
  CHECK(letters[1].value == "{\"s\":\"caf\xE9\"}");
  CHECK(letters[1].header("dlq.error.type") == "invalid_json");
  CHECK(letters[1].header("dlq.stage") == "decode");
  CHECK_FALSE(letters[1].key);
  CHECK(letters[2].value == ""s);
  CHECK_CONTAINS(broker::tool("TopicCommand", {"--describe", "--topic", live.group + ".dlq"}),
                 "retention.ms=2592000000");
}

TEST_CASE("a redelivery that fails again has the same id, and earlier dlq headers are replaced",
          "[dead letters]") {
  const Live live;
  broker::produce(live.topic, {{"bad", {}, {{"dlq.replays", "2"}, {"dlq.part", "9"}}}});
  for (int round = 0; round < 2; ++round) {
    broker::commit(live.group, live.topic, 0);
    CHECK(live.finish(file_sink)->wait() == 0);
  }
  const auto letters = live.letters();
  REQUIRE(letters.size() == 2);
  CHECK(letters[0].header("dlq.id") == letters[1].header("dlq.id"));
  CHECK(letters[0].header("dlq.replays") == "3");
  CHECK(letters[0].header("dlq.part") == "(none)");
}

TEST_CASE("a record too large for the dead-letter topic becomes a pointer", "[dead letters]") {
  const Live live;
  broker::create_topic(live.group + ".dlq", 1, {{"max.message.bytes", "10000"}});
  const std::string large(20'000, 'x');
  broker::produce(live.topic, {{large.substr(0, 6000)},
                               {large, "k", {{"h", "v"}}},
                               {large.substr(0, 6000)},
                               {"bad", {}, {{"h", large}}},
                               {"1"}});
  CHECK(live.finish(file_sink)->wait() == 0);
  std::map<std::string, TestRecord> letters;
  for (const TestRecord& letter : live.letters())
    CHECK(letters.emplace(letter.header("dlq.offset"), letter).second);
  for (const char* whole : {"0", "2"}) CHECK(letters.at(whole).value->size() == 6000);
  CHECK(letters.at("0").header("dlq.truncated") == "(none)");
  CHECK(letters.at("1").value == large.substr(0, 1024));
  CHECK(letters.at("1").header("dlq.truncated") == "true");
  CHECK(letters.at("1").header("h") == "v");
  CHECK(letters.at("3").header("h") == "(none)");
}

TEST_CASE("a missing dead-letter topic holds the commit until it is there, or ends in a stop",
          "[dead letters]") {
  const Live live;
  live.produce({"0", "bad", "2"});
  const std::string yaml =
      file_sink + "dead_letter: {create: false}\nretry: {max_backoff: 200ms, outage: ";
  const auto stopped = live.finish(yaml + "500ms}");
  CHECK(stopped->wait() == 1);
  CHECK_CONTAINS(stopped->log(), "it does not exist; create it, or set dead_letter.create: true");
  CHECK(live.committed() == 1);

  const auto waiting = live.start(yaml + "forever}", {"--until-end"});
  REQUIRE(waiting->logs("the dead-letter topic is unavailable"));
  broker::create_topic(live.group + ".dlq");
  CHECK(waiting->wait() == 0);
  CHECK(live.letters().size() == 1);
}

TEST_CASE("stop_after keeps a broken pipeline from draining its topic", "[dead letters]") {
  const Live live;
  live.produce(numbers(0, 100));
  const auto program = live.finish(
      script_pipeline("assert(value < 10)", file_sink + "dead_letter: {stop_after: 5}"));
  CHECK(program->wait() == 1);
  CHECK_CONTAINS(program->log(), R"(5 records in a row failed in step "script-1")");
  CHECK(live.letters().size() == 5);
  CHECK(live.committed() == 15);
}

TEST_CASE("with dead letters off, the first failed record stops the pipeline uncommitted",
          "[dead letters]") {
  const Live live;
  live.produce({"0", "1", "bad", "3"});
  const auto program = live.finish(file_sink + "dead_letter: {enabled: false}");
  CHECK(program->wait() == 1);
  CHECK_CONTAINS(program->log(),
                 "record " + live.topic + "-0-2 failed in the source with invalid_json");
  CHECK(live.output() == numbers(0, 2));
  CHECK(live.committed() == 2);
  CHECK_FALSE(broker::has_topic(live.group + ".dlq"));
}

}  // namespace penstock
