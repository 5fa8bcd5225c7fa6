#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kafka/settings.h"
#include "record/message.h"

namespace penstock::kafka {

class Client;

struct OutgoingRecord {
  NullableBytes key;
  NullableBytes value;
  std::span<const Header> headers;
  // By default Java's partitioner chooses.
  int32_t partition = -1;
};

struct SendError {
  std::string message;
  // Of the record, or of the batch that it travelled in.
  bool is_too_large = false;
};

struct NewTopic {
  std::string name;
  // By default the broker's.
  int partitions = -1;
  Properties config;
};

// Writes records so that each counts only once all in-sync replicas have it. Used by one thread.
class Producer {
 public:
  explicit Producer(const Properties& connection);
  ~Producer();

  // Makes the client, if there is none. Asks no broker.
  Result<> open();

  // One result for each record. One that failed may have been written all the same.
  std::vector<std::expected<void, SendError>> send(const std::string& topic,
                                                   std::span<const OutgoingRecord> records,
                                                   Deadline deadline);

  Result<bool> has_topic(const std::string& name, Deadline deadline);
  // With up to three replicas. It is no error if the topic exists.
  Result<> create_topic(const NewTopic& topic, Deadline deadline);

 private:
  Properties properties_;
  std::unique_ptr<Client> client_;
};

}  // namespace penstock::kafka
