#include "base/text.h"
#include "support/live.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string kafka_sink(const std::string& topic, const std::string& more) {
  return fmt::format(
      "retry: {{backoff: 10ms, max_backoff: 100ms}}\nsinks: {{o: {{type: kafka, topic: '{}', "
      "{}}}}}\n",
      topic, more);
}

std::string in_any_delivery() { return "delivery: "s + GENERATE("at_least_once", "exactly_once"); }

Lines values_in(const std::string& topic) {
  Lines values;
  for (const TestRecord& record : broker::consume(topic))
    values.push_back(record.value.value_or("(null)"));
  return values;
}

}  // namespace

TEST_CASE("keys, headers and tombstones pass through unchanged", "[kafka sink]") {
  const Live live;
  const Live out;
  const std::vector<TestRecord> records{
      {R"({"a": 1.10})",
       "k\xFF\0"s,
       {{"h", "1"}, {"h", "\xFE"}, {"none", std::nullopt}, {"empty", ""}}},
      {R"("text")", std::nullopt},
      {std::nullopt, ""}};
  broker::produce(live.topic, records);
  REQUIRE(live.finish(kafka_sink(out.topic, "tombstones: write, " + in_any_delivery()))->wait() ==
          0);
  const auto copies = broker::consume(out.topic);
  REQUIRE(copies.size() == records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    CHECK(copies[i].value == records[i].value);
    CHECK(copies[i].key == records[i].key);
    CHECK(copies[i].headers == records[i].headers);
  }
}

TEST_CASE("a key goes to the partition that Java's producer chooses", "[kafka sink]") {
  const Live live;
  const Live out{7};
  const Live java{7};
  const Lines keys = numbers(990, 1020);
  std::string input;
  for (const std::string& key : keys) input += fmt::format("{0}\t{0}\n", key);
  output_of(
      {"sh", "-c",
       R"(exec java -cp "$0/*" org.apache.kafka.tools.ConsoleProducer --bootstrap-server "$1" --topic "$2" --property parse.key=true < "$3")",
       service("KAFKA_LIBRARIES"), java.brokers, java.topic, java.scratch.write("input", input)});
  live.produce(keys);
  REQUIRE(
      live.finish(kafka_sink(out.topic, "key: value, brokers: '" + live.brokers + "'"))->wait() ==
      0);
  const auto places = [](const std::string& topic) {
    std::map<Nullable, int> found;
    for (const TestRecord& record : broker::consume(topic)) found[record.key] = record.partition;
    return found;
  };
  CHECK(places(java.topic).size() == keys.size());
  CHECK(places(out.topic) == places(java.topic));
}

TEST_CASE("a compacted topic refuses only the records without a key", "[kafka sink]") {
  const Live live;
  const Live out{1, {{"cleanup.policy", "compact"}}};
  live.produce(numbers(1, 10));
  REQUIRE(live.finish(kafka_sink(out.topic,
                                 "key: value % 4 > 0 and value or nil, " + in_any_delivery()))
              ->wait() == 0);
  CHECK(values_in(out.topic) == Lines{"1", "2", "3", "5", "6", "7", "9"});
  CHECK(values_in(live.group + ".dlq") == Lines{"4", "8"});
  CHECK(live.letters().at(0).header("dlq.error.type") == "kafka_invalid_record");
}

TEST_CASE("records choose their topic, but not the pipeline's own or an impossible one",
          "[kafka sink]") {
  Live live;
  const Live out;
  live.source = "format: text";
  live.produce({live.topic, "a b", out.topic, "__consumer_offsets", live.group + ".dlq"});
  REQUIRE(live.finish(kafka_sink("{{ value }}", in_any_delivery()))->wait() == 0);
  CHECK(values_in(out.topic) == Lines{out.topic});
  REQUIRE(live.letters().size() == 4);
  for (const TestRecord& letter : live.letters())
    CHECK(letter.header("dlq.error.type") == "invalid_topic");
}

TEST_CASE("output, dead letters and offsets count together or not at all", "[kafka sink]") {
  const Live live;
  const Live out;
  live.produce({"{", "1"});
  const std::string yaml = kafka_sink(out.topic, "delivery: exactly_once, retry: {outage: 1s}");
  CHECK(live.finish("dead_letter: {create: false}\n" + yaml)->wait() == 1);
  CHECK(values_in(out.topic).empty());
  CHECK(live.committed() <= 0);

  CHECK(live.finish(yaml)->wait() == 0);
  CHECK(values_in(out.topic) == Lines{"1"});
  CHECK(values_in(live.group + ".dlq") == Lines{"{"});
  CHECK(live.committed() == 2);
}

TEST_CASE("a member starts though a dead one has left a transaction open", "[kafka sink]") {
  Live live;
  const Live out;
  live.source = "instance_id: a";
  live.produce({"1", "2"});
  broker::leave_commit_open(live.group + "-a", live.group, live.topic, 1);
  CHECK(live.finish(kafka_sink(out.topic, "delivery: exactly_once"))->wait() == 0);
  CHECK(values_in(out.topic) == Lines{"1", "2"});
}

TEST_CASE("a dead letter that is too large shrinks within its transaction", "[kafka sink]") {
  const Live live;
  const Live out;
  broker::create_topic(live.group + ".dlq", 1, {{"max.message.bytes", "3000"}});
  live.produce({"{", std::string(5000, 'x'), "1"});
  REQUIRE(live.finish(kafka_sink(out.topic, "delivery: exactly_once"))->wait() == 0);
  CHECK(values_in(out.topic) == Lines{"1"});
  CHECK(values_in(live.group + ".dlq") == Lines{"{", std::string(1024, 'x')});
}

TEST_CASE("a transactional sink stands alone, on the source's cluster", "[kafka sink]") {
  const auto problems = [](const std::string& sinks) {
    return Offline{"sinks: {a: {type: kafka, " + sinks + "}}"}.problems();
  };
  CHECK_CONTAINS(problems("topic: t, delivery: exactly_once}, b: {type: stdout"),
                 "must be the only sink");
  CHECK_CONTAINS(problems("topic: t, delivery: exactly_once, brokers: other"),
                 "stays within the source's cluster");
  CHECK_CONTAINS(problems("topic: t, delivery: exactly_once, concurrency: 2"),
                 "one transaction at a time");
  CHECK_CONTAINS(problems("topic: orders"), "would go round for ever");
  CHECK_CONTAINS(problems("topic: t, properties: {acks: 1}"), "break the promise");
  CHECK(problems("topic: orders, brokers: other").empty());
}

}  // namespace penstock
