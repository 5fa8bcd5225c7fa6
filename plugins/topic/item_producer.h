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
  // The sink's own settings. Without brokers, they add to the source's.
  kafka::Properties connection;
  Duration timeout{};
};

using Records = std::span<const kafka::OutgoingRecord>;

// What both writers need: a producer, and items as its records.
class ItemProducer {
 public:
  ItemProducer(const TopicSettings& destination, const SinkContext& context,
               kafka::Properties extra = {});

  [[nodiscard]] kafka::Producer& producer() { return producer_; }
  SinkResult<> prepare(Deadline deadline);
  // One record for each item, valid until the next call. Fails if a topic cannot be written to.
  SinkResult<std::vector<kafka::OutgoingRecord>> address(Batch batch, Deadline deadline);
  // What it means that the batch's `item` could not be sent.
  [[nodiscard]] Failure judge(const kafka::SendError& error, std::string_view topic, size_t item);

 private:
  SinkResult<> check_topic(std::string_view topic, size_t item, Deadline deadline);

  std::string fixed_topic_;
  // Empty on another cluster.
  std::optional<kafka::SourceSettings> source_;
  kafka::Producer producer_;
  std::set<std::string, std::less<>> known_topics_;
  std::vector<Header> headers_;
};

// How many of `records`, at least one, to send at once. They fit in one batch of a topic with the
// usual limit, so a partition takes or refuses its share as a whole, and the order holds.
[[nodiscard]] size_t records_per_send(Records records);

[[nodiscard]] size_t size_of(const kafka::OutgoingRecord& record);

// Whether the record, or another of its batch, was refused for what it is.
[[nodiscard]] bool blames_records(const kafka::SendError& error);

}  // namespace penstock::topic
