#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "kafka/producer.h"
#include "sink/sink.h"
#include "topic/serializer.h"

namespace penstock::topic {

struct TopicSettings {
  // Empty if each item's first cell names the topic.
  std::string fixed_topic;
  // The sink's own client properties. If they name no brokers, they are added to the source's.
  kafka::Properties connection;
  Duration timeout{};
  // Each item has a cell for each of these, in this order, before its key.
  bool has_partitions = false;
  bool has_timestamps = false;
  std::optional<SerializerSettings> serializer;
};

using Records = std::span<const kafka::OutgoingRecord>;

// What the plain and the transactional writer share: a producer, and turning items into its
// records.
class ItemProducer {
 public:
  ItemProducer(const TopicSettings& destination, const SinkContext& context,
               kafka::Properties extra = {});

  [[nodiscard]] kafka::Producer& producer() { return producer_; }
  SinkResult<> prepare(Deadline deadline);
  // One record for each item, valid until the next call. Fails if a topic cannot be written to.
  SinkResult<std::vector<kafka::OutgoingRecord>> address(Batch batch, Deadline deadline);
  // Of that call.
  [[nodiscard]] uint64_t ignored_fields() const { return ignored_fields_; }
  // The failure for the batch's `item`, which could not be sent.
  [[nodiscard]] Failure judge(const kafka::SendError& error, std::string_view topic, size_t item);

 private:
  SinkResult<> check_topic(std::string_view topic, size_t item, Deadline deadline);

  // Requires a topic that has been checked.
  SinkResult<> check_partition(std::string_view topic, int32_t partition, size_t item,
                               Deadline deadline);
  SinkResult<> count_partitions(std::string_view topic, size_t item, Deadline deadline);
  SinkResult<kafka::OutgoingRecord> address(const Item& item, size_t place, Deadline deadline);
  SinkResult<NullableBytes> bytes_of(const Cell& cell, Side side, std::string_view topic,
                                     size_t item, Deadline deadline);

  struct KnownTopic {
    int partitions = 0;
    TimePoint asked_at;
  };

  std::string fixed_topic_;
  bool has_partitions_;
  bool has_timestamps_;
  // Empty if the sink writes to another cluster than the source's.
  std::optional<kafka::SourceSettings> source_;
  kafka::Producer producer_;
  std::optional<Serializer> serializer_;
  std::map<std::string, KnownTopic, std::less<>> known_topics_;
  // The records point into these two.
  std::vector<Header> headers_;
  std::deque<std::string> serialized_;
  uint64_t ignored_fields_ = 0;
};

// How many of `records`, at least one, to send at once. They fit in one Kafka batch under the
// default max.message.bytes, so a partition accepts or refuses all of its records, and their order
// holds.
[[nodiscard]] size_t records_per_send(Records records);

[[nodiscard]] size_t size_of(const kafka::OutgoingRecord& record);

// Whether this record, or another in its Kafka batch, was refused as too large or invalid.
[[nodiscard]] bool blames_records(const kafka::SendError& error);

}  // namespace penstock::topic
