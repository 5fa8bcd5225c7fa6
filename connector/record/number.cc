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

int sign_of(std::string_view number, const Significand& digits) {
  return digits.count == 0 ? 0 : number.starts_with('-') ? -1 : 1;
}

std::string without_point(const Significand& digits) {
  std::string text{digits.text};
  std::erase(text, '.');
  return text;
}

}  // namespace

Significand significand_of(std::string_view number) {
  constexpr int64_t farthest = int64_t{1} << 60;
  int64_t exponent = 0;
  const auto* e = std::ranges::find_if(number, [](char c) { return c == 'e' || c == 'E'; });
  if (e != number.end()) {
    const std::string_view written{e + (e[1] == '+' ? 2 : 1), number.end()};
    exponent =
        std::clamp(parse_integer(written).value_or(written.starts_with('-') ? -farthest : farthest),
                   -farthest, farthest);
    number = {number.begin(), e};
  }
  const auto is_significant = [](char c) { return c > '0'; };
  const auto* first = std::ranges::find_if(number, is_significant);
  if (first == number.end()) return {};
  const auto* end = std::ranges::find_if(number.rbegin(), number.rend(), is_significant).base();
  const auto* point = std::ranges::find(number, '.');
  return {.text = {first, end},
          .count = end - first - (first < point && point < end ? 1 : 0),
          .power = exponent + (point - end) + (point < end ? 1 : 0)};
}

std::optional<double> exact_double(std::string_view number) {
  using Limits = std::numeric_limits<double>;
  if (number.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc{}) return std::nullopt;
  if (number.size() <= Limits::digits10 && std::isnormal(value)) return value;

  const int64_t count = significand_of(number).count;
  if (count > Limits::max_digits10) return std::nullopt;
  std::array<char, 32> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific,
                            std::max(static_cast<int>(count) - 1, 0))
                  .ptr;
  return compare_numbers({text.data(), end}, number) == 0 ? std::optional{value} : std::nullopt;
}

std::optional<int64_t> exact_integer(std::string_view number) {
  if (const auto plain = parse_integer(number)) return plain;
  const Significand digits = significand_of(number);
  if (digits.count == 0) return 0;
  if (digits.power < 0 || digits.count + digits.power > 19) return std::nullopt;
  return parse_integer((number.starts_with('-') ? "-" : "") +
                       without_point(digits).append(static_cast<size_t>(digits.power), '0'));
}

int compare_numbers(std::string_view a, std::string_view b) {
  const Significand left = significand_of(a);
  const Significand right = significand_of(b);
  const int sign = sign_of(a, left);
  if (sign != sign_of(b, right)) return sign - sign_of(b, right);
  if (left.count + left.power != right.count + right.power)
    return left.count + left.power < right.count + right.power ? -sign : sign;
  return sign * std::clamp(without_point(left).compare(without_point(right)), -1, 1);
}

}  // namespace penstock
