#include "record/number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "base/units.h"

namespace penstock {
namespace {

// sign × 0.digits × 10^exponent, with no zero at either end of the digits.
struct Decimal {
  int sign = 0;
  int64_t exponent = 0;
  std::string digits;

  bool operator==(const Decimal&) const = default;
};

Decimal to_decimal(std::string_view number) {
  constexpr int64_t farthest = int64_t{1} << 60;
  Decimal decimal{.sign = number.starts_with('-') ? -1 : 1};
  if (const size_t e = number.find_first_of("eE"); e != std::string_view::npos) {
    const auto power = number.substr(e + (number[e + 1] == '+' ? 2 : 1));
    decimal.exponent =
        std::clamp(parse_integer(power).value_or(power.starts_with('-') ? -farthest : farthest),
                   -farthest, farthest);
    number = number.substr(0, e);
  }
  bool in_fraction = false;
  for (const char c : number) {
    in_fraction |= c == '.';
    if (!is_digit(c)) continue;
    if (c != '0' || !decimal.digits.empty()) {
      decimal.digits += c;
      if (!in_fraction) ++decimal.exponent;
    } else if (in_fraction) {
      --decimal.exponent;
    }
  }
  decimal.digits.erase(decimal.digits.find_last_not_of('0') + 1);
  return decimal.digits.empty() ? Decimal{} : decimal;
}

}  // namespace

std::optional<double> exact_double(std::string_view number) {
  using Limits = std::numeric_limits<double>;
  if (number.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc{}) return std::nullopt;
  if (number.size() <= Limits::digits10 && std::isnormal(value)) return value;

  const Decimal written = to_decimal(number);
  if (written.digits.size() > Limits::max_digits10) return std::nullopt;
  std::array<char, 32> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific,
                            std::max(static_cast<int>(written.digits.size()) - 1, 0))
                  .ptr;
  return to_decimal({text.data(), end}) == written ? std::optional{value} : std::nullopt;
}

std::optional<int64_t> exact_integer(std::string_view number) {
  if (const auto plain = parse_integer(number)) return plain;
  Decimal decimal = to_decimal(number);
  if (decimal.sign == 0) return 0;
  if (decimal.exponent < std::ssize(decimal.digits) || decimal.exponent > 19) return std::nullopt;
  decimal.digits.resize(static_cast<size_t>(decimal.exponent), '0');
  return parse_integer((decimal.sign < 0 ? "-" : "") + decimal.digits);
}

int compare_numbers(std::string_view a, std::string_view b) {
  const Decimal left = to_decimal(a);
  const Decimal right = to_decimal(b);
  if (left.sign != right.sign) return left.sign - right.sign;
  if (left.exponent != right.exponent)
    return left.exponent < right.exponent ? -left.sign : left.sign;
  return left.sign * std::clamp(left.digits.compare(right.digits), -1, 1);
}

}  // namespace penstock
