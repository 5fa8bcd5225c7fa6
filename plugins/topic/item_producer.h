#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "kafka/producer.h"
#include "sink/sink.h"

namespace penstock::topic {

struct TopicSettings {
  // Empty if each item's first cell names the topic.
  std::string fixed_topic;
  // The sink's own client properties. If they name no brokers, they are added to the source's.
  kafka::Properties connection;
  Duration timeout{};
  // Each item has a cell with its timestamp, before its key.
  bool has_timestamps = false;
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
  // The failure for the batch's `item`, which could not be sent.
  [[nodiscard]] Failure judge(const kafka::SendError& error, std::string_view topic, size_t item);

 private:
  SinkResult<> check_topic(std::string_view topic, size_t item, Deadline deadline);

  std::string fixed_topic_;
  bool has_timestamps_;
  // Empty if the sink writes to another cluster than the source's.
  std::optional<kafka::SourceSettings> source_;
  kafka::Producer producer_;
  std::set<std::string, std::less<>> known_topics_;
  std::vector<Header> headers_;
};

// How many of `records`, at least one, to send at once. They fit in one Kafka batch under the
// default max.message.bytes, so a partition accepts or refuses all of its records, and their order
// holds.
[[nodiscard]] size_t records_per_send(Records records);

[[nodiscard]] size_t size_of(const kafka::OutgoingRecord& record);

// Whether this record, or another in its Kafka batch, was refused as too large or invalid.
[[nodiscard]] bool blames_records(const kafka::SendError& error);

}  // namespace penstock::topic
