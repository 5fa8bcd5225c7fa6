#include "parquet/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/units.h"
#include "record/number.h"

namespace penstock::parquet {
namespace {

template <class Float>
std::optional<Float> to_floating(std::string_view number) {
  using Limits = std::numeric_limits<Float>;
  const auto closest = nearest<Float>(number);
  if (!closest) return std::nullopt;
  const Float value = *closest;
  if (number.size() <= Limits::digits10 && number.find_first_of("eE") == std::string_view::npos)
    return value;
  // Past this, neighbouring integers such as ids would become one value.
  constexpr auto largest_integer = static_cast<Float>(uint64_t{1} << Limits::digits);
  if (number.find_first_of(".eE") == std::string_view::npos && std::abs(value) >= largest_integer)
    return std::nullopt;
  const int64_t count = significand_of(number).count;
  if (count > std::numeric_limits<double>::max_digits10) return std::nullopt;
  std::array<char, 32> text{};
  const auto prints_as_written = [&](const char* end) {
    return compare_numbers({text.data(), end}, number) == 0;
  };
  // Next to a power of two, the shortest spelling need not be the nearest of its length.
  const bool is_unchanged =
      prints_as_written(
          std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr) ||
      prints_as_written(std::to_chars(text.begin(), text.end(), value,
                                      std::chars_format::scientific,
                                      static_cast<int>(std::max<int64_t>(count - 1, 0)))
                            .ptr);
  return is_unchanged ? std::optional{value} : std::nullopt;
}

}  // namespace

Digits digits_of(std::string_view number) {
  const Significand digits = significand_of(number);
  return {std::max<int64_t>(digits.count + digits.power, 0), std::max<int64_t>(-digits.power, 0)};
}

std::optional<Int128> to_unscaled(std::string_view number, int precision, int scale) {
  const Significand digits = significand_of(number);
  if (digits.count == 0) return 0;
  const int64_t zeros = digits.power + scale;
  if (zeros < 0 || digits.count + zeros > precision) return std::nullopt;
  Int128 value = 0;
  for (const char c : digits.text) {
    if (c != '.') value = value * 10 + (c - '0');
  }
  for (int64_t i = 0; i < zeros; ++i) value *= 10;
  return number.starts_with('-') ? -value : value;
}

std::optional<double> to_double(std::string_view number) { return to_floating<double>(number); }

std::optional<float> to_float(std::string_view number) { return to_floating<float>(number); }

}  // namespace penstock::parquet
