#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "record/logical_type.h"
#include "record/message.h"

namespace penstock {

// One evaluated value for a sink. It does not own its text.
class Cell {
 public:
  enum class Kind : uint8_t {
    absent,
    null,
    text,   // a string's content
    bytes,  // binary data
    json,  // JSON on one line: a number, a boolean, an array, an object; in a `json` slot, anything
  };

  using Marks = std::span<const TypeMark>;

  Cell() = default;
  // `type` must not be `nested`.
  Cell(Kind kind, std::string_view text, LogicalType type = {})
      : data_(text.data()), size_(static_cast<uint32_t>(text.size())), kind_(kind), type_(type) {}

  // An array or object with typed values inside. Copies both arguments to `storage`.
  [[nodiscard]] static Cell nested(std::string_view json, Marks marks, Arena& storage) {
    // A cell has no room for a second pointer, so the span is stored just before the text.
    const Marks kept = storage.copy(marks);
    std::string block(sizeof(Marks), '\0');
    std::memcpy(block.data(), &kept, sizeof(Marks));
    block += json;
    return {Kind::json, storage.copy(block).substr(sizeof(Marks)), {LogicalType::Id::nested}};
  }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string_view text() const { return {data_, size_}; }

  // Templates and lines are always plain. Only `value`, `fields`, `row` and `rows` slots give
  // `nested` cells.
  [[nodiscard]] LogicalType type() const {
    return kind_ == Kind::bytes ? LogicalType{LogicalType::Id::bytes} : type_;
  }
  // The types of the values inside a `nested` cell, and empty for any other. Pass them with the
  // text to `Document::parse_in_pages` to get nodes that have their types.
  [[nodiscard]] std::vector<TypeMark> element_types() const {
    Marks marks;
    if (type_.id == LogicalType::Id::nested)
      std::memcpy(static_cast<void*>(&marks), data_ - sizeof(Marks), sizeof(Marks));
    return {marks.begin(), marks.end()};
  }

  [[nodiscard]] NullableBytes nullable() const {
    return kind_ == Kind::absent || kind_ == Kind::null ? std::nullopt : NullableBytes{text()};
  }
  // Ignores the types, which do not change the text.
  bool operator==(const Cell& other) const {
    return kind_ == other.kind_ && text() == other.text();
  }

 private:
  const char* data_ = "";
  uint32_t size_ = 0;
  Kind kind_ = Kind::absent;
  LogicalType type_;
};

static_assert(sizeof(Cell) <= 16);

// What one sink gets of one record, or of one part of it. Read-only, and valid during a write.
struct Item {
  const Message* message = nullptr;
  // See `Record::part`.
  std::string_view part;
  // One for each slot of the sink, in order.
  std::span<const Cell> cells;
  // Items with the same hash keep their order under `order: key`.
  uint64_t key_hash = 0;
  // The size of all cells' text together.
  uint32_t bytes = 0;
  uint16_t sink = 0;
  bool is_tombstone = false;
  // In a replay: the sink lacks it, whatever its gaps say.
  bool is_lacking = false;
};

// Never empty, except in a `CheckpointBatch`. The items of one partition are in offset order. Under
// `order: key`, that holds only for the items of one key.
using Batch = std::span<const Item* const>;

}  // namespace penstock
