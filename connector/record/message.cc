#include "record/message.h"

#include <fmt/format.h>

#include <algorithm>

namespace penstock {

std::shared_ptr<const Chunk> Chunk::of(const Message& borrowed) {
  auto chunk = std::make_shared<Chunk>(*borrowed.partition, borrowed.offset);
  chunk->append(borrowed);
  return chunk;
}

void Chunk::append(const Message& borrowed) {
  const auto copy = [this](const NullableBytes& bytes) -> NullableBytes {
    return bytes ? NullableBytes{storage.copy(*bytes)} : std::nullopt;
  };
  std::vector<Header> headers;
  headers.reserve(borrowed.headers.size());
  for (const Header& header : borrowed.headers) {
    headers.push_back({storage.copy(header.name), copy(header.value)});
  }
  messages.push_back({.partition = &partition,
                      .offset = borrowed.offset,
                      .timestamp = borrowed.timestamp,
                      .key = copy(borrowed.key),
                      .value = copy(borrowed.value),
                      .headers = storage.copy(std::span<const Header>{headers}),
                      .replay = borrowed.replay,
                      .restore = borrowed.restore,
                      .first_failed_at = borrowed.first_failed_at});
  end = borrowed.offset + 1;
}

size_t Chunk::bytes() const {
  return sizeof(Chunk) + storage.capacity() + messages.capacity() * sizeof(Message);
}

std::string record_id(const Message& message, std::string_view part) {
  return fmt::format("{}-{}-{}{}{}", message.partition->topic, message.partition->number,
                     message.offset, part.empty() ? "" : "-", part);
}

std::string to_string(const Partition& partition) {
  return fmt::format("{}-{}", partition.topic, partition.number);
}

std::string to_string(std::vector<Partition> partitions) {
  std::ranges::sort(partitions);
  std::string text;
  for (auto first = partitions.begin(); first != partitions.end();) {
    if (first == partitions.begin()) {
      text += first->topic + " [";
    } else {
      text += first->topic == first[-1].topic ? ", " : "], " + first->topic + " [";
    }
    auto last = first;
    while (last + 1 != partitions.end() && last[1] == Partition{last->topic, last->number + 1}) {
      ++last;
    }
    text += std::to_string(first->number);
    if (last != first) text += fmt::format("-{}", last->number);
    first = last + 1;
  }
  return text.empty() ? "no partitions" : text + "]";
}

bool is_within(std::string_view part, std::string_view whole) {
  return whole.empty() || part == whole || (part.starts_with(whole) && part[whole.size()] == '-');
}

std::vector<Partition> partitions_of(const Offsets& offsets) {
  std::vector<Partition> partitions;
  partitions.reserve(offsets.size());
  for (const auto& [partition, offset] : offsets) partitions.push_back(partition);
  return partitions;
}

}  // namespace penstock
