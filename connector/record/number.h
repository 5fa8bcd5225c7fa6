#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Questions about a JSON number's exact value. Each requires a valid spelling.
namespace penstock {

// The digits of a number, without its sign.
struct Significand {
  // From the first digit that is not zero to the last. The point may lie between. Empty for zero.
  std::string_view text;
  int64_t count = 0;
  // The power of ten of the last digit.
  int64_t power = 0;
};

[[nodiscard]] Significand significand_of(std::string_view number);

// The number as a double, if printing that double gives the same digits. Empty for a plain integer,
// because that is either read as a 64-bit integer or keeps its digits.
[[nodiscard]] std::optional<double> exact_double(std::string_view number);

// The number as an integer, however it is spelled (`5.0`, `1E3`), if it is one and fits.
[[nodiscard]] std::optional<int64_t> exact_integer(std::string_view number);

// Negative, zero or positive, as `a` is below, equal to or above `b`.
[[nodiscard]] int compare_numbers(std::string_view a, std::string_view b);

}  // namespace penstock
