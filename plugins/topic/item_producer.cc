#include "topic/item_producer.h"

#include "base/units.h"
#include "kafka/subscription.h"

namespace penstock::topic {
namespace {

using Kind = kafka::SendError::Kind;

bool has_own_brokers(const TopicSettings& destination) {
  return destination.connection.contains("bootstrap.servers");
}

kafka::Properties producer_properties(const TopicSettings& destination, const SinkContext& context,
                                      kafka::Properties properties) {
  properties.insert(destination.connection.begin(), destination.connection.end());
  if (!has_own_brokers(destination))
    properties.insert(context.source.connection.begin(), context.source.connection.end());
  properties.emplace("client.id", context.source.connection.at("client.id"));
  // The records of one send wait for its flush, and so go out in one batch for each partition.
  properties.emplace("linger.ms", "900");
  properties.emplace("batch.num.messages", "1000000");
  return properties;
}

}  // namespace

ItemProducer::ItemProducer(const TopicSettings& destination, const SinkContext& context,
                           kafka::Properties extra)
    : fixed_topic_(destination.fixed_topic),
      has_timestamps_(destination.has_timestamps),
      producer_(producer_properties(destination, context, std::move(extra)), context.log) {
  const auto& connection = context.source.connection;
  if (!has_own_brokers(destination) ||
      destination.connection.at("bootstrap.servers") == connection.at("bootstrap.servers"))
    source_ = context.source;
}

SinkResult<> ItemProducer::prepare(Deadline deadline) {
  return fixed_topic_.empty() ? SinkResult<>{} : check_topic(fixed_topic_, 0, deadline);
}

// Without this check, librdkafka would hold a record for a missing topic for half a minute.
SinkResult<> ItemProducer::check_topic(std::string_view topic, size_t item, Deadline deadline) {
  if (known_topics_.contains(topic)) return {};
  const bool is_for_letters = source_ && topic == source_->excluded_topic;
  if (is_for_letters ||
      (source_ && kafka::Subscription{source_->topics, source_->excluded_topic}.update(
                      {{std::string{topic}, 1}}))) {
    const auto message = fmt::format(
        R"("{}" {}; write to another topic)", topic,
        is_for_letters ? "is the pipeline's dead-letter topic"
                       : "is read by the pipeline too, so the record would go round for ever");
    return std::unexpected(fixed_topic_.empty()
                               ? Failure::of_item(item, {"invalid_topic", message})
                               : Failure{Verdict::fatal, "invalid_topic", message});
  }
  const auto exists = producer_.has_topic(topic, deadline);
  if (!exists) return std::unexpected(Failure::down("kafka_error", exists.error()));
  if (!*exists) return std::unexpected(judge({"it does not exist", Kind::no_topic}, topic, item));
  known_topics_.emplace(topic);
  return {};
}

SinkResult<std::vector<kafka::OutgoingRecord>> ItemProducer::address(Batch batch,
                                                                     Deadline deadline) {
  size_t cell_count = 0;
  for (const Item* item : batch) cell_count += item->cells.size();
  headers_.clear();
  // The records point into `headers_`, so it must not reallocate.
  headers_.reserve(cell_count / 2);

  std::vector<kafka::OutgoingRecord> records;
  records.reserve(batch.size());
  for (const Item* item : batch) {
    const std::string_view topic = fixed_topic_.empty() ? item->cells.front().text() : fixed_topic_;
    if (auto usable = check_topic(topic, records.size(), deadline); !usable)
      return std::unexpected(usable.error());
    auto cells = item->cells.subspan(fixed_topic_.empty() ? 1 : 0);
    const int64_t timestamp = has_timestamps_ ? parse_integer(cells.front().text()).value_or(0) : 0;
    cells = cells.subspan(has_timestamps_ ? 1 : 0);
    const size_t first_header = headers_.size();
    for (size_t i = 2; i < cells.size(); i += 2)
      headers_.push_back({cells[i].text(), cells[i + 1].nullable()});
    records.push_back({topic, cells[0].nullable(), cells[1].nullable(),
                       std::span{headers_}.subspan(first_header), -1, timestamp});
  }
  return records;
}

Failure ItemProducer::judge(const kafka::SendError& error, std::string_view topic, size_t item) {
  const auto with = [&](const char* remedy) {
    return fmt::format(R"(topic "{}": {}{})", topic, error.message, remedy);
  };
  if (error.kind == Kind::too_large)
    return Failure::of_item(item, {"record_too_large", with("; raise its max.message.bytes")});
  if (error.kind == Kind::invalid)
    return Failure::of_item(
        item, {"kafka_invalid_record",
               with("; a compacted topic needs a key, and a topic may limit its timestamps")});
  if (error.kind != Kind::no_topic) return Failure::down("kafka_error", with(""));
  known_topics_.erase(std::string{topic});
  return {.type = "kafka_no_topic",
          .message = with("; create it, and let this user write to it"),
          .item = item,
          .blameless = !fixed_topic_.empty()};
}

size_t size_of(const kafka::OutgoingRecord& record) {
  constexpr size_t framing = 16;
  size_t size = framing + record.key.value_or("").size() + record.value.value_or("").size();
  for (const Header& header : record.headers)
    size += framing + header.name.size() + header.value.value_or("").size();
  return size;
}

size_t records_per_send(Records records) {
  constexpr size_t wave_bytes = 900'000;
  size_t bytes = size_of(records.front());
  size_t length = 1;
  for (; length < records.size(); ++length) {
    bytes += size_of(records[length]);
    if (bytes > wave_bytes) break;
  }
  return length;
}

bool blames_records(const kafka::SendError& error) {
  return error.kind == Kind::too_large || error.kind == Kind::invalid;
}

}  // namespace penstock::topic
