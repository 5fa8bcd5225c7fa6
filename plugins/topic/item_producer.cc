#include "topic/item_producer.h"

#include "base/units.h"
#include "kafka/subscription.h"

namespace penstock::topic {
namespace {

using SendKind = kafka::SendError::Kind;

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
      has_partitions_(destination.has_partitions),
      has_timestamps_(destination.has_timestamps),
      producer_(producer_properties(destination, context, std::move(extra)), context.log) {
  const auto& connection = context.source.connection;
  if (!has_own_brokers(destination) ||
      destination.connection.at("bootstrap.servers") == connection.at("bootstrap.servers"))
    source_ = context.source;
  if (destination.serializer) serializer_.emplace(*destination.serializer);
}

SinkResult<> ItemProducer::prepare(Deadline deadline) {
  if (fixed_topic_.empty()) return {};
  if (auto usable = check_topic(fixed_topic_, 0, deadline); !usable || !serializer_) return usable;
  return serializer_->prepare(fixed_topic_, deadline);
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
  return count_partitions(topic, item, deadline);
}

SinkResult<> ItemProducer::count_partitions(std::string_view topic, size_t item,
                                            Deadline deadline) {
  const auto count = producer_.count_partitions(topic, deadline);
  if (!count) return std::unexpected(Failure::down("kafka_error", count.error()));
  if (*count == 0)
    return std::unexpected(judge({"it does not exist", SendKind::no_topic}, topic, item));
  known_topics_[std::string{topic}] = {*count, Clock::now()};
  return {};
}

SinkResult<> ItemProducer::check_partition(std::string_view topic, int32_t partition, size_t item,
                                           Deadline deadline) {
  const KnownTopic& known = known_topics_.find(topic)->second;
  // The topic may have grown.
  if (partition >= known.partitions && Clock::now() - known.asked_at > std::chrono::seconds{1}) {
    if (auto counted = count_partitions(topic, item, deadline); !counted) return counted;
  }
  if (partition < known.partitions) return {};
  return std::unexpected(Failure::of_item(
      item,
      {"invalid_partition",
       fmt::format(
           R"(topic "{}" has {}, so it has no partition {}; add partitions, or change "partition")",
           topic, count_of(static_cast<size_t>(known.partitions), "partition"), partition)}));
}

SinkResult<NullableBytes> ItemProducer::bytes_of(const Cell& cell, Side side,
                                                 std::string_view topic, size_t item,
                                                 Deadline deadline) {
  if (!serializer_ || !serializer_->writes(side)) return cell.nullable();
  // Only a tombstone may delete, so a value of null is encoded.
  if (side == Side::value ? cell.kind() == Cell::Kind::absent : !cell.nullable())
    return std::nullopt;
  auto bytes = serializer_->serialize(cell, side, topic, ignored_fields_, deadline);
  if (bytes) return serialized_.emplace_back(std::move(*bytes));
  bytes.error().item = item;
  return std::unexpected(std::move(bytes.error()));
}

SinkResult<kafka::OutgoingRecord> ItemProducer::address(const Item& item, size_t place,
                                                        Deadline deadline) {
  auto cell = item.cells.begin();
  kafka::OutgoingRecord record{.topic = fixed_topic_.empty() ? cell++->text() : fixed_topic_};
  if (auto usable = check_topic(record.topic, place, deadline); !usable)
    return std::unexpected(std::move(usable.error()));
  if (has_partitions_) {
    record.partition = static_cast<int32_t>(parse_integer(cell++->text()).value_or(-1));
    if (auto usable = check_partition(record.topic, record.partition, place, deadline); !usable)
      return std::unexpected(std::move(usable.error()));
  }
  if (has_timestamps_) record.timestamp = parse_integer(cell++->text()).value_or(0);
  for (const Side side : {Side::key, Side::value}) {
    auto bytes = bytes_of(*cell++, side, record.topic, place, deadline);
    if (!bytes) return std::unexpected(std::move(bytes.error()));
    (side == Side::key ? record.key : record.value) = *bytes;
  }
  // A deserializer would go by such a header of the source, and not by the id in the bytes.
  const auto is_stale = [&](std::string_view name, Side side) {
    return serializer_ && serializer_->writes(side) && name == schema_header_name(side);
  };
  const size_t first_header = headers_.size();
  for (; cell != item.cells.end(); cell += 2) {
    if (!is_stale(cell->text(), Side::value) && !is_stale(cell->text(), Side::key))
      headers_.push_back({cell->text(), cell[1].nullable()});
  }
  record.headers = std::span{headers_}.subspan(first_header);
  return record;
}

SinkResult<std::vector<kafka::OutgoingRecord>> ItemProducer::address(Batch batch,
                                                                     Deadline deadline) {
  size_t cell_count = 0;
  for (const Item* item : batch) cell_count += item->cells.size();
  headers_.clear();
  serialized_.clear();
  ignored_fields_ = 0;
  // The records point into `headers_`, so it must not reallocate.
  headers_.reserve(cell_count / 2);

  std::vector<kafka::OutgoingRecord> records;
  records.reserve(batch.size());
  for (const Item* item : batch) {
    auto record = address(*item, records.size(), deadline);
    if (!record) return std::unexpected(std::move(record.error()));
    records.push_back(*record);
  }
  return records;
}

Failure ItemProducer::judge(const kafka::SendError& error, std::string_view topic, size_t item) {
  const auto with = [&](const char* remedy) {
    return fmt::format(R"(topic "{}": {}{})", topic, error.message, remedy);
  };
  if (error.kind == SendKind::too_large)
    return Failure::of_item(item, {"record_too_large", with("; raise its max.message.bytes")});
  if (error.kind == SendKind::invalid)
    return Failure::of_item(
        item, {"kafka_invalid_record",
               with("; a compacted topic needs a key, and a topic may limit its timestamps")});
  if (error.kind != SendKind::no_topic) return Failure::down("kafka_error", with(""));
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
  return error.kind == SendKind::too_large || error.kind == SendKind::invalid;
}

}  // namespace penstock::topic
