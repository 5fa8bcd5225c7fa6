#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "parquet/byte_buffer.h"
#include "parquet/schema.h"

namespace penstock::parquet {

// Parquet's repetition and definition level of one value or null.
struct Levels {
  bool operator==(const Levels&) const = default;

  uint8_t repetition = 0;
  uint8_t definition = 0;
};

// A column that holds values, and its place in the schema.
struct Leaf {
  const Column* column = nullptr;
  std::vector<std::string_view> path;
  Levels highest;
  // Of each value, or 0 if it varies.
  size_t width = 0;
};

// The values of one leaf in one row group, before they are encoded.
class ColumnBuffer {
 public:
  struct Run {
    uint32_t count = 0;
    Levels levels;
  };

  // `width` is that of each value, or 0 if it varies.
  explicit ColumnBuffer(size_t width) : width_(width) {}

  // Both return about how much memory they have added. Rows that had no call are null.
  size_t add_null(uint32_t row, Levels levels) {
    if (levels.repetition > 0) return extend(levels, 1);
    const size_t padding = pad_to(row);
    ++rows_;
    return padding + extend(levels, 1);
  }
  size_t add(uint32_t row, Levels levels, std::string_view value) {
    if (width_ == 0) plain_.append_value(static_cast<uint32_t>(value.size()));
    plain_.append(value);
    ++values_;
    return value.size() + sizeof(uint32_t) + add_null(row, levels);
  }
  size_t pad_to(uint32_t rows) {
    if (rows <= rows_) return 0;
    const uint32_t missing = rows - rows_;
    rows_ = rows;
    return extend({}, missing);
  }

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] size_t values() const { return values_; }
  // The values in Parquet's plain encoding, except that a boolean takes a byte.
  [[nodiscard]] std::string_view plain() const { return plain_.view(); }

  // The next value in `rest`, which is an end of plain() or has its encoding. Moves past it.
  [[nodiscard]] std::string_view next_value(std::string_view& rest) const {
    auto size = static_cast<uint32_t>(width_);
    if (width_ == 0) {
      std::memcpy(&size, rest.begin(), sizeof size);
      rest.remove_prefix(sizeof size);
    }
    const std::string_view value{rest.begin(), size};
    rest.remove_prefix(size);
    return value;
  }

 private:
  size_t extend(Levels levels, uint32_t count) {
    if (!runs_.empty() && runs_.back().levels == levels) {
      runs_.back().count += count;
      return 0;
    }
    runs_.push_back({count, levels});
    return sizeof(Run);
  }

  size_t width_;
  std::vector<Run> runs_;
  ByteBuffer plain_;
  size_t values_ = 0;
  uint32_t rows_ = 0;
};

}  // namespace penstock::parquet
