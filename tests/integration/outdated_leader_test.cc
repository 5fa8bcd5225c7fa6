#include "kafka/client.h"
#include "kafka/producer.h"
#include "support/live.h"
#include "support/test.h"
#include "support/test_log.h"

// This header must be included after rdkafka.h.
#include <librdkafka/rdkafka_mock.h>

namespace penstock {

// A real leader gives this answer only for a moment after a freeze, which the fault campaign meets
// by chance. librdkafka's own broker gives it on demand.
TEST_CASE("a broker that wrongly calls the position out of range causes no stop, gap or repeat",
          "[offsets]") {
  constexpr int16_t fetch_api_key = 1;
  const auto client = kafka::Client::create(RD_KAFKA_PRODUCER, {}, test_log(), {}).value();
  const Handle<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(client->get(), 1)};
  Live live{0};
  live.brokers = rd_kafka_mock_cluster_bootstraps(cluster.get());
  live.source = GENERATE("out_of_range: error", "out_of_range: error, assignor: range",
                         "out_of_range: earliest", "out_of_range: latest");
  CAPTURE(live.source);
  rd_kafka_mock_topic_create(cluster.get(), live.topic.c_str(), 1, 1);
  kafka::Producer producer{{{"bootstrap.servers", live.brokers}}, test_log()};
  const auto produce = [&](int first, int end) {
    const auto values = numbers(first, end);
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(values.size());
    for (const std::string& value : values)
      records.push_back({.topic = live.topic, .value = value, .partition = 0});
    for (const auto& sent : producer.send(records, Clock::now() + std::chrono::seconds{30}))
      REQUIRE(sent);
  };

  produce(0, 10);
  const auto program = live.start(file_sink + "dead_letter: {enabled: false}");
  REQUIRE(eventually([&] { return live.output().size() == 10; }));
  // The answers are late, so that there are records for a reset to skip. The check of the log may
  // get one of them.
  rd_kafka_mock_broker_push_request_error_rtts(cluster.get(), 1, fetch_api_key, 2,
                                               RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE, 1000,
                                               RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE, 1000);
  produce(10, 20);
  REQUIRE(program->logs("which the log does hold"));
  produce(20, 30);
  CHECK(eventually([&] { return live.output().back() == "29"; }));
  CHECK(program->stop() == 0);
  CHECK(live.output() == numbers(0, 30));
  CHECK_FALSE(program->log().contains("offset resets"));
}

}  // namespace penstock
