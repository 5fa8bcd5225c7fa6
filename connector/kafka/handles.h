#pragma once

#include <librdkafka/rdkafka.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/handle.h"
#include "base/result.h"
#include "record/message.h"

// librdkafka's objects as C++ ones. Only kafka/ includes this.
namespace penstock::kafka {

using Conf = Handle<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Queue = Handle<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Topic = Handle<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using KafkaMessage = Handle<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaError = Handle<rd_kafka_error_t, rd_kafka_error_destroy>;
using PartitionList =
    Handle<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using ErrorText = std::array<char, 512>;

inline Result<> set_property(rd_kafka_conf_t* conf, const std::string& name,
                             const std::string& value) {
  ErrorText error{};
  if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size()) ==
      RD_KAFKA_CONF_OK) {
    return {};
  }
  return std::unexpected(error.data());
}

inline NullableBytes to_bytes(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view{static_cast<const char*>(data), size};
}

// The result has no partition and no headers, and points into the bytes of `message`.
inline Message to_message(const rd_kafka_message_t& message) {
  return {.offset = message.offset,
          .timestamp = rd_kafka_message_timestamp(&message, nullptr),
          .key = to_bytes(message.key, message.key_len),
          .value = to_bytes(message.payload, message.len)};
}

inline std::span<const rd_kafka_topic_partition_t> entries(
    const rd_kafka_topic_partition_list_t* list) {
  return {list->elems, static_cast<size_t>(list->cnt)};
}

inline PartitionList to_list(const Offsets& offsets) {
  PartitionList list{rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size()))};
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)
        ->offset = offset;
  }
  return list;
}

inline PartitionList to_list(const std::vector<Partition>& partitions,
                             Offset each = RD_KAFKA_OFFSET_INVALID) {
  Offsets offsets;
  for (const Partition& partition : partitions) offsets[partition] = each;
  return to_list(offsets);
}

inline std::vector<Partition> to_partitions(const rd_kafka_topic_partition_list_t* list) {
  std::vector<Partition> partitions;
  for (const auto& entry : entries(list)) partitions.push_back({entry.topic, entry.partition});
  return partitions;
}

// The call's own error, else the first partition's.
inline rd_kafka_resp_err_t first_error(rd_kafka_resp_err_t error,
                                       const rd_kafka_topic_partition_list_t* list) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR || list == nullptr) return error;
  for (const auto& entry : entries(list)) {
    if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) return entry.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace penstock::kafka
