#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "parquet/schema.h"
#include "record/document.h"

namespace penstock::parquet {

// How the values of a column are stored. The numbers are those of Parquet's `Type`.
enum class Physical : uint8_t {
  boolean = 0,
  int32 = 1,
  int64 = 2,
  float32 = 4,
  float64 = 5,
  byte_array = 6,
  fixed_bytes = 7,
};

// Both require a column that is no group. The width is in bytes, and 0 for a byte array.
[[nodiscard]] Physical physical_type(const Column& column);
[[nodiscard]] size_t physical_width(const Column& column);

// Whether a JSON string is valid UTF-8. Only an escape for half of a surrogate pair can spoil it.
[[nodiscard]] inline bool is_whole_text(std::string_view text) {
  return !text.contains('\xED') || is_utf8(text);
}

// For a message: a scalar as it is written, and anything else by its kind.
[[nodiscard]] std::string describe_value(Document& document, NodeId node);

// Turns scalars into the bytes that Parquet stores. Not thread-safe.
class ValueConverter {
 public:
  // Empty if the column cannot hold the value unchanged. Requires a column that is no group, and a
  // node that is not null. The result is valid until the next call, or until the document changes.
  [[nodiscard]] std::optional<std::string_view> convert(const Column& column, Document& document,
                                                        NodeId node);

 private:
  using Bytes = std::optional<std::string_view>;

  template <class Number>
  Bytes store(std::optional<Number> number);
  Bytes from_number(const Column& column, std::string_view number);
  Bytes from_text(const Column& column, std::string_view text);
  Bytes from_milliseconds(const Column& column, std::string_view number);
  Bytes to_decimal(const Column& column, std::string_view number);

  std::array<char, 16> fixed_{};
  std::string json_;
};

}  // namespace penstock::parquet
