#pragma once

#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

// JSON numbers as the numbers of a column. Each function requires a valid spelling, and gives
// nothing if the value would change.
namespace penstock::parquet {

__extension__ using Int128 = __int128;

// The digits that a number needs before and after the point.
struct Digits {
  int64_t whole = 0;
  int64_t fraction = 0;
};
[[nodiscard]] Digits digits_of(std::string_view number);

// The number times 10 to the `scale`.
[[nodiscard]] std::optional<Int128> to_unscaled(std::string_view number, int precision, int scale);

// For a number that was printed from such a value. Empty only if it is out of range.
template <class Float>
[[nodiscard]] std::optional<Float> nearest(std::string_view number) {
  Float value = 0;
  return std::from_chars(number.begin(), number.end(), value).ec == std::errc{}
             ? std::optional{value}
             : std::nullopt;
}

// From a string, as Avro's and Protobuf's are spelled in JSON. It may be any text.
template <class Float>
[[nodiscard]] std::optional<Float> non_finite(std::string_view text) {
  using Limits = std::numeric_limits<Float>;
  if (text == "NaN") return Limits::quiet_NaN();
  if (text == "Infinity") return Limits::infinity();
  return text == "-Infinity" ? std::optional{-Limits::infinity()} : std::nullopt;
}

// A value counts as unchanged if printing it with as many digits gives the same digits.
[[nodiscard]] std::optional<double> to_double(std::string_view number);
[[nodiscard]] std::optional<float> to_float(std::string_view number);

}  // namespace penstock::parquet
