#include "postgres/time_text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "record/number.h"

namespace penstock::postgres {
namespace {

bool is_letter(char c) { return is_name_char(c) && !is_digit(c); }

}  // namespace

std::unexpected<RecordError> bad_time(std::string message) {
  return refuse("postgres_22007", std::move(message));
}

RecordResult<UnixMicros> time_from_number(std::string_view number) {
  const auto whole = exact_integer(number);
  const double millis = std::strtod(std::string{number}.c_str(), nullptr);
  const double size = std::abs(millis);
  if (size >= 1e14) {
    return bad_time(fmt::format(
        "{} looks like {}, but a number here is milliseconds; divide it by {} in a step", number,
        size < 1e17 ? "microseconds" : "nanoseconds", size < 1e17 ? "1000" : "1000000"));
  }
  if (millis >= 19'000'101 && millis <= 21'001'231) {
    return bad_time(fmt::format(
        "{} looks like a date, but a number here is milliseconds; give it as text", number));
  }
  if (size < 1e11 && size != 0) {
    return bad_time(
        fmt::format("{} looks like {}, but a number here is milliseconds; multiply it by {} in a "
                    "step, or give the time as text",
                    number, size < 1e5 ? "days" : "seconds", size < 1e5 ? "86400000" : "1000"));
  }
  return UnixMicros{std::chrono::microseconds{whole ? *whole * 1000 : std::llround(millis * 1000)}};
}

RecordResult<> check_zone(std::string_view given) {
  const std::string text = to_lower(trim(given));
  const std::string_view zone = std::string_view{text}.substr(text.find_last_of("0123456789 ") + 1);
  constexpr auto plain_zones =
      std::to_array<std::string_view>({"", "z", "utc", "gmt", "am", "pm", "bc"});
  // Java and date(1) put the zone before the year.
  constexpr auto unclear_parts = std::to_array<std::string_view>(
      {"gmt+", "gmt-", "utc+", "utc-", " ast ", " bst ", " cst ", " ist "});
  if (std::ranges::any_of(unclear_parts, [&](auto part) { return text.contains(part); }) ||
      (!zone.contains('/') && std::ranges::count(plain_zones, zone) == 0)) {
    return bad_time(fmt::format(
        R"("{}" has a zone that can be read in several ways; write it as +02:00 or Europe/Berlin)",
        given));
  }
  return {};
}

RecordResult<> check_time_text(std::string_view given) {
  const std::string text = to_lower(trim(given));
  if (text.ends_with("infinity")) return {};
  if (std::ranges::none_of(text, is_digit)) {
    return bad_time(fmt::format(
        R"("{}" is not a time; give one such as 2026-03-15T08:00:00Z, or null)", given));
  }
  const auto digits = static_cast<size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  const bool names_month = digits + 1 < text.size() && is_letter(text[digits + 1]);
  if (digits > 0 && digits != 4 && digits != 8 && !names_month) {
    return bad_time(fmt::format(
        R"("{}" does not say which is the day and which the month; write it as YYYY-MM-DD in a step)",
        given));
  }
  return check_zone(given);
}

std::optional<std::string> from_signed_year(std::string_view text) {
  // Debezium's texts for the infinities lie from this year on, which is beyond Postgres's last.
  constexpr int64_t first_infinite_year = 5'877'611;
  constexpr std::string_view older_infinity = "-5877611-06-21";
  const std::string_view digits = text.substr(0, text.find('-', 1));
  const bool has_sign = digits.starts_with('+') || digits.starts_with('-');
  if ((!has_sign && digits != "0000") || digits.size() < 4 || digits.size() == text.size())
    return std::nullopt;
  const auto size = parse_integer(digits.substr(has_sign ? 1 : 0));
  if (!size) return std::nullopt;
  const bool is_before_one = *size == 0 || digits.starts_with('-');
  if (*size >= first_infinite_year)
    return is_before_one && !text.starts_with(older_infinity) ? "-infinity" : "infinity";
  return fmt::format("{:04}{}{}", is_before_one ? *size + 1 : *size, text.substr(digits.size()),
                     is_before_one ? " BC" : "");
}

}  // namespace penstock::postgres
