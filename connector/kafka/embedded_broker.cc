#include "kafka/embedded_broker.h"

#include "kafka/client.h"

// This header must be included after rdkafka.h.
#include <librdkafka/rdkafka_mock.h>

namespace penstock::kafka {

Result<std::unique_ptr<EmbeddedBroker>> EmbeddedBroker::start(const Logger& log) {
  auto client = Client::create(RD_KAFKA_PRODUCER, {}, log, {});
  if (!client) return std::unexpected(client.error());
  std::unique_ptr<EmbeddedBroker> broker{new EmbeddedBroker};
  broker->client_ = std::move(*client);
  broker->cluster_ = rd_kafka_mock_cluster_new(broker->client_->get(), 1);
  if (broker->cluster_ == nullptr)
    return fail("cannot start the embedded broker on a loopback port");
  return broker;
}

EmbeddedBroker::~EmbeddedBroker() {
  if (cluster_ != nullptr) rd_kafka_mock_cluster_destroy(cluster_);
}

std::string EmbeddedBroker::address() const { return rd_kafka_mock_cluster_bootstraps(cluster_); }

Result<> EmbeddedBroker::create_topic(const std::string& name, int partitions) {
  const auto error = rd_kafka_mock_topic_create(cluster_, name.c_str(), partitions, 1);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  return fail(R"(cannot make topic "{}" on the embedded broker: {})", name,
              rd_kafka_err2str(error));
}

}  // namespace penstock::kafka
