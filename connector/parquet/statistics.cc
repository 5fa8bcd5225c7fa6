#include "parquet/statistics.h"

#include <cmath>
#include <optional>

#include "parquet/values.h"

namespace penstock::parquet {
namespace {

constexpr size_t longest_bound = 64;

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <class Number>
std::optional<Bounds> bounds_of_numbers(std::string_view values) {
  Number lowest{};
  Number highest{};
  for (size_t at = 0; at < values.size(); at += sizeof(Number)) {
    Number value{};
    std::memcpy(&value, &values[at], sizeof value);
    // Readers disagree on where NaN sorts, and would skip rows that match.
    if (std::isnan(value)) return std::nullopt;
    if (at == 0 || value < lowest) lowest = value;
    if (at == 0 || value > highest) highest = value;
  }
  if constexpr (std::is_floating_point_v<Number>) {
    if (lowest == 0) lowest = -Number{0};
    if (highest == 0) highest = 0;
  }
  return Bounds{bytes_of(lowest), bytes_of(highest)};
}

// Keeps text valid UTF-8. Empty if no short text lies above the highest value.
std::optional<Bounds> shortened(std::string_view lowest, std::string_view highest) {
  Bounds bounds{.is_lowest_exact = lowest.size() <= longest_bound,
                .is_highest_exact = highest.size() <= longest_bound};
  size_t length = std::min(lowest.size(), longest_bound);
  while (length > 0 && length < lowest.size() && (lowest[length] & 0xC0) == 0x80) --length;
  bounds.lowest = lowest.substr(0, length);
  bounds.highest = highest.substr(0, longest_bound);
  if (bounds.is_highest_exact) return bounds;
  while (!bounds.highest.empty() && static_cast<uint8_t>(bounds.highest.back()) >= 0x7F)
    bounds.highest.pop_back();
  if (bounds.highest.empty()) return std::nullopt;
  ++bounds.highest.back();
  return bounds;
}

std::optional<Bounds> bounds_of_bytes(const Column& column, const ColumnBuffer& buffer,
                                      std::string_view values) {
  const auto is_below = [is_signed = column.type == Type::decimal](std::string_view a,
                                                                   std::string_view b) {
    const auto is_negative = [](std::string_view bytes) { return (bytes.front() & 0x80) != 0; };
    return is_signed && is_negative(a) != is_negative(b) ? is_negative(a) : a < b;
  };
  std::string_view lowest = buffer.next_value(values);
  std::string_view highest = lowest;
  while (!values.empty()) {
    const std::string_view value = buffer.next_value(values);
    if (is_below(highest, value)) {
      highest = value;
    } else if (is_below(value, lowest)) {
      lowest = value;
    }
  }
  // A value of a fixed length cannot be cut.
  if (column.length > longest_bound) return std::nullopt;
  return shortened(lowest, highest);
}

}  // namespace

std::optional<Bounds> bounds_of(const Column& column, const ColumnBuffer& buffer,
                                std::string_view values) {
  if (values.empty() || column.type == Type::json) return std::nullopt;
  switch (physical_type(column)) {
    case Physical::int32:
      return bounds_of_numbers<int32_t>(values);
    case Physical::int64:
      return bounds_of_numbers<int64_t>(values);
    case Physical::float32:
      return bounds_of_numbers<float>(values);
    case Physical::float64:
      return bounds_of_numbers<double>(values);
    default:
      return bounds_of_bytes(column, buffer, values);
  }
}

ThriftStruct statistics_of(const std::optional<Bounds>& bounds, int64_t nulls) {
  ThriftStruct statistics;
  statistics.i64(3, nulls);
  if (bounds) {
    statistics.binary(5, bounds->highest)
        .binary(6, bounds->lowest)
        .boolean(7, bounds->is_highest_exact)
        .boolean(8, bounds->is_lowest_exact);
  }
  return statistics;
}

}  // namespace penstock::parquet
