#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kafka/admin.h"
#include "kafka/settings.h"
#include "kafka/source.h"
#include "record/message.h"

namespace penstock::kafka {

class Client;

struct OutgoingRecord {
  std::string_view topic;
  NullableBytes key;
  NullableBytes value;
  std::span<const Header> headers;
  // By default Java's partitioner chooses.
  int32_t partition = -1;
  // In milliseconds. 0 is librdkafka's way to say now.
  int64_t timestamp = 0;
};

struct SendError {
  enum class Kind : uint8_t {
    outage,
    too_large,    // the record, or the batch that it travelled in
    invalid,      // the record or its batch, such as a record without a key in a compacted topic
    no_topic,     // the topic does not exist, or this user may not write to it
    side_effect,  // another record has failed in the same transaction
    rebalance,    // the `Membership` that was passed is outdated
  };

  std::string message;
  Kind kind = Kind::outage;
};
using SendResult = std::expected<void, SendError>;

[[nodiscard]] NewTopic new_topic_for(const DeadLetterTopic& topic);

// Writes records to Kafka. A write succeeds only once all in-sync replicas have the record. Used by
// one thread.
class Producer {
 public:
  Producer(Properties connection, Logger log);
  ~Producer();

  // Makes the client, if there is none. Asks no broker.
  Result<> open();
  // Gives up the client, with its threads and connections. The next call makes another.
  void close() {
    if (client_) discard_client();
  }

  // Returns one result for each record. A record that failed may still have been written.
  std::vector<SendResult> send(std::span<const OutgoingRecord> records, Deadline deadline);

  // These need a `transactional.id` among the properties.
  // Ends a transaction that an earlier failure has left open. It may end committed or aborted.
  SendResult settle(Deadline deadline);
  SendResult begin(Deadline deadline);
  SendResult add_offsets(const Offsets& offsets, const Membership& membership, Deadline deadline);
  // After a failure, the transaction may or may not commit. Its outcome is final only after
  // settle().
  SendResult commit(Deadline deadline);

  // 0 if the topic does not exist.
  Result<int> count_partitions(std::string_view topic, Deadline deadline);
  // As `Admin::may_write`.
  std::optional<bool> may_write(const std::string& topic, Deadline deadline);

  // Makes the topic if it is missing and the settings allow it.
  Result<> prepare_dead_letters(const DeadLetterTopic& topic, Deadline deadline);

 private:
  void discard_client();
  void look_up(std::string_view name, Deadline deadline);

  Properties properties_;
  Logger log_;
  std::unique_ptr<Client> client_;
  std::set<std::string, std::less<>> looked_up_;
  // The client has its transactional identity, and no transaction is open.
  bool is_settled_ = false;
  bool has_identity_ = false;
  // The library counts refused records as sent, which would fail the next transaction too.
  bool has_sequence_gap_ = false;
};

}  // namespace penstock::kafka
