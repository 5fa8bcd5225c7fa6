#pragma once

#include <memory>
#include <string>

#include "base/log.h"
#include "base/result.h"
#include "base/units.h"

struct rd_kafka_mock_cluster_s;

namespace penstock::kafka {

class Client;

// librdkafka's in-memory broker, on a loopback port of this process.
class EmbeddedBroker {
 public:
  // The broker silently drops a partition's oldest records past 5 MiB, so keep less than this
  // unread.
  static constexpr size_t safe_backlog = 2 * MiB;
  static constexpr size_t largest_record = 4 * MiB;

  static Result<std::unique_ptr<EmbeddedBroker>> start(const Logger& log);
  EmbeddedBroker(const EmbeddedBroker&) = delete;
  EmbeddedBroker& operator=(const EmbeddedBroker&) = delete;
  ~EmbeddedBroker();

  [[nodiscard]] std::string address() const;
  Result<> create_topic(const std::string& name, int partitions);

 private:
  EmbeddedBroker() = default;

  std::unique_ptr<Client> client_;
  rd_kafka_mock_cluster_s* cluster_ = nullptr;
};

}  // namespace penstock::kafka
