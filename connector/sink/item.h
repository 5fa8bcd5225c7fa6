#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "record/message.h"

namespace penstock {

// One value for a sink, with nothing left to evaluate.
class Cell {
 public:
  enum class Kind : uint8_t {
    absent,
    null,
    text,   // a string's content
    bytes,  // binary data
    json,  // JSON on one line: a number, a boolean, an array, an object; in a `json` slot, anything
  };

  Cell() = default;
  Cell(Kind kind, std::string_view text)
      : data_(text.data()), size_(static_cast<uint32_t>(text.size())), kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string_view text() const { return {data_, size_}; }

  [[nodiscard]] NullableBytes nullable() const {
    return kind_ == Kind::absent || kind_ == Kind::null ? std::nullopt : NullableBytes{text()};
  }
  bool operator==(const Cell& other) const {
    return kind_ == other.kind_ && text() == other.text();
  }

 private:
  const char* data_ = "";
  uint32_t size_ = 0;
  Kind kind_ = Kind::absent;
};

// What one sink gets of one record, or of one part of it. Read-only, and valid during a write.
struct Item {
  const Message* message = nullptr;
  // See `Record::part`.
  std::string_view part;
  // One for each slot of the sink, in order.
  std::span<const Cell> cells;
  // Items with the same one keep their order under `order: key`.
  uint64_t key_hash = 0;
  // Of all cells together.
  uint32_t bytes = 0;
  uint16_t sink = 0;
  bool is_tombstone = false;
};

// Never empty, but in a `CheckpointBatch`. Items of one partition stand in offset order, or under
// `order: key` those of one key.
using Batch = std::span<const Item* const>;

}  // namespace penstock
