#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/memory_account.h"

namespace penstock {

using Offset = int64_t;

struct Partition {
  std::string topic;
  int32_t number = 0;

  std::strong_ordering operator<=>(const Partition&) const = default;
};

using Offsets = std::map<Partition, Offset>;

// Numbers one assignment of one partition. None is used twice, so work that outlives its
// assignment cannot be taken for the next one's.
enum class Epoch : uint64_t {};

// Kafka tells null from empty.
using NullableBytes = std::optional<std::string_view>;

struct Header {
  std::string_view name;
  NullableBytes value;
};

// A record as Kafka holds it. The bytes belong to its chunk.
struct Message {
  const Partition* partition = nullptr;
  Offset offset = 0;
  int64_t timestamp = 0;
  NullableBytes key;
  NullableBytes value;
  std::span<const Header> headers;
  // 1 when it is run again from its first dead letter, 2 from its second.
  int32_t replay = 0;
  // Not 0 if it comes from an archive: a number for that run of `penstock restore`. What the sinks
  // have stored about its offset then says nothing about it.
  uint32_t restore = 0;
  // In a replay, when it first became a dead letter, in milliseconds since 1970.
  int64_t first_failed_at = 0;
};

// Consecutive messages of one partition: the unit that crosses threads. It does not change once
// it has left the consumer thread.
struct Chunk {
  Chunk(Partition whose, Offset position)
      : partition(std::move(whose)), start(position), end(position) {}
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

  // A chunk that holds a copy of one message.
  [[nodiscard]] static std::shared_ptr<const Chunk> of(const Message& borrowed);

  // Copies the message's bytes. Requires an offset of `end` or above.
  void append(const Message& borrowed);
  [[nodiscard]] size_t bytes() const;

  const Partition partition;
  // The end of the previous chunk, unless the offsets went back, as when the topic is recreated.
  const Offset start;
  std::vector<Message> messages;
  // Where reading continues: past the last message, and past any gap known to follow it.
  Offset end;
  Arena storage;
  MemoryCharge charge;
};

// `topic-partition-offset`, plus `-part` for a part of a split record.
[[nodiscard]] std::string record_id(const Message& message, std::string_view part);

// Whether `part` is `whole`, or was split from it. An empty one is all of the record.
[[nodiscard]] bool is_within(std::string_view part, std::string_view whole);

[[nodiscard]] std::vector<Partition> partitions_of(const Offsets& offsets);

// `topic-partition`, as Kafka's own tools write it.
[[nodiscard]] std::string to_string(const Partition& partition);

// `orders [0-3, 7], refunds [1]`.
[[nodiscard]] std::string to_string(std::vector<Partition> partitions);

}  // namespace penstock
