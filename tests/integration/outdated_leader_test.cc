#include <csignal>

#include "kafka/client.h"
#include "kafka/producer.h"
#include "support/database.h"
#include "support/live.h"
#include "support/test.h"
#include "support/test_log.h"

// This header must be included after rdkafka.h.
#include <librdkafka/rdkafka_mock.h>

namespace penstock {
namespace {

// A real leader calls a good position out of range only for a moment after a freeze, which the
// fault campaign meets by chance. librdkafka's own broker does it on demand.
struct OutdatedLeader {
  OutdatedLeader() {
    live.brokers = rd_kafka_mock_cluster_bootstraps(cluster.get());
    rd_kafka_mock_topic_create(cluster.get(), live.topic.c_str(), 1, 1);
  }

  void produce(const std::vector<std::string>& values) const {
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(values.size());
    for (const std::string& value : values)
      records.push_back({.topic = live.topic, .value = value, .partition = 0});
    kafka::Producer producer{{{"bootstrap.servers", live.brokers}}, test_log()};
    for (const auto& sent : producer.send(records, Clock::now() + std::chrono::seconds{30}))
      REQUIRE(sent);
  }

  // The answers are late, so that there are records for a reset to skip. The check of the log may
  // get one of them.
  void refuse_fetches() const {
    constexpr int16_t fetch_api_key = 1;
    rd_kafka_mock_broker_push_request_error_rtts(cluster.get(), 1, fetch_api_key, 2,
                                                 RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE, 1000,
                                                 RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE, 1000);
  }

  std::unique_ptr<kafka::Client> client =
      kafka::Client::create(RD_KAFKA_PRODUCER, {}, test_log(), {}).value();
  Handle<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(client->get(), 1)};
  Live live{0};
  std::string pipeline = file_sink + "dead_letter: {enabled: false}";
};

}  // namespace

TEST_CASE_METHOD(OutdatedLeader,
                 "a position wrongly called out of range causes no stop, gap or repeat",
                 "[offsets]") {
  live.source = GENERATE("out_of_range: error", "out_of_range: error, assignor: range",
                         "out_of_range: earliest", "out_of_range: latest");
  CAPTURE(live.source);
  produce(numbers(0, 10));
  const auto program = live.start(pipeline);
  REQUIRE(eventually([&] { return live.output().size() == 10; }));
  refuse_fetches();
  produce(numbers(10, 20));
  REQUIRE(program->logs("which the log does hold"));
  produce(numbers(20, 30));
  CHECK(eventually([&] { return live.output().back() == "29"; }));
  CHECK(program->stop() == 0);
  CHECK(live.output() == numbers(0, 30));
  CHECK_FALSE(program->log().contains("offset resets"));
}

TEST_CASE_METHOD(OutdatedLeader,
                 "a commit far behind what was read is not given up as out of range", "[offsets]") {
  // With this, no sample of the records takes the refusals.
  live.properties += ", fetch.max.bytes: 1000000";
  live.source = "out_of_range: latest";
  const std::vector<std::string> values{"0", "{", "2", "3", "4"};
  produce(values);
  REQUIRE(live.start(pipeline)->wait() == 1);
  live.source += ", format: text";
  refuse_fetches();
  const auto program = live.start(pipeline);
  CHECK(eventually([&] { return live.output().size() == values.size(); }));
  CHECK_CONTAINS(program->log(), "refused offset 1 of");
}

TEST_CASE("a log that ends before a sink's stored offset only for a moment causes no stop",
          "[offsets]") {
  const Live live;
  const Database sql;
  sql("CREATE TABLE t (n int)");
  const std::string pipeline = fmt::format(
      "sinks: {{db: {{type: postgres, url: '{}', table: t, columns: {{n: value}}, "
      "delivery: exactly_once}}}}",
      sql.url());
  live.produce(numbers(0, 10));
  REQUIRE(live.finish(pipeline)->wait() == 0);
  // As if the sink had five records that the leader does not show yet.
  sql("UPDATE penstock_offsets SET next_offset = 15");
  const auto program = live.start(pipeline);
  REQUIRE(program->logs("asking again"));
  program->signal(SIGSTOP);
  live.produce(numbers(10, 20));
  program->signal(SIGCONT);
  CHECK(eventually([&] { return live.committed() == 20; }));
  CHECK(program->stop() == 0);
  CHECK(sql("SELECT n FROM t WHERE n >= 10 ORDER BY n") == numbers(15, 20));
}

}  // namespace penstock
