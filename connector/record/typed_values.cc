#include "record/typed_values.h"

#include <charconv>
#include <chrono>
#include <cstdlib>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/digest.h"
#include "base/text.h"

namespace penstock {
namespace {

using TypeId = LogicalType::Id;

constexpr int64_t seconds_per_day = 86'400;

// The part of a second after the point.
struct Fraction {
  int64_t value;
  int digits;
};

Fraction shortest_fraction(int64_t nanos) {
  if (nanos % 1'000'000 == 0) return {nanos / 1'000'000, 3};
  return nanos % 1000 == 0 ? Fraction{nanos / 1000, 6} : Fraction{nanos, 9};
}

// Rounds down, so that the remainder is never negative.
std::pair<int64_t, int64_t> floor_divide(int64_t count, int64_t by) {
  const int64_t rest = count % by;
  return {count / by - (rest < 0 ? 1 : 0), rest < 0 ? rest + by : rest};
}

std::string date_text(int64_t year, int64_t month, int64_t day) {
  return fmt::format("{:04}-{:02}-{:02}", year, month, day);
}

// In the years 1 to 9999.
bool has_iso_year(int64_t days) {
  constexpr int64_t first_day = -719'162;
  constexpr int64_t last_day = 2'932'896;
  return days >= first_day && days <= last_day;
}

// Empty outside the years 1 to 9999.
std::string date_text(int64_t days) {
  if (!has_iso_year(days)) return "";
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
  return date_text(int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

std::string clock_text(int64_t hours, int64_t minutes, int64_t seconds, Fraction fraction) {
  return fmt::format("{:02}:{:02}:{:02}.{:0{}}", hours, minutes, seconds, fraction.value,
                     fraction.digits);
}

std::string clock_text(int64_t seconds, Fraction fraction) {
  return clock_text(seconds / 3600, seconds / 60 % 60, seconds % 60, fraction);
}

// Empty outside the years 1 to 9999.
std::string timestamp_text(int64_t seconds, Fraction fraction, bool is_utc) {
  if (!has_iso_year(floor_divide(seconds, seconds_per_day).first)) return "";
  std::string text = format_date_and_time(std::chrono::sys_seconds{std::chrono::seconds{seconds}},
                                          fraction.value, fraction.digits);
  if (is_utc) text += 'Z';
  return text;
}

int64_t units_per_second(LogicalType type) {
  return type.scale == 3 ? 1000 : type.scale == 6 ? 1'000'000 : 1'000'000'000;
}

// Empty if the count has no ISO 8601 text.
std::string count_text(LogicalType type, int64_t count, TimeStyle style) {
  if (type.id == TypeId::date) return date_text(count);
  const int64_t per_second = units_per_second(type);
  const auto [seconds, rest] = floor_divide(count, per_second);
  const Fraction fraction{rest, type.scale};
  if (type.id != TypeId::time)
    return timestamp_text(seconds, fraction, type.id == TypeId::timestamp);
  const int64_t end_of_day = seconds_per_day * per_second;
  if (count == end_of_day && style == TimeStyle::connect_json) return "24:00:00";
  return count < 0 || count > end_of_day ? "" : clock_text(seconds, fraction);
}

NodeId make_typed_string(Document& document, LogicalType type, std::string_view text) {
  return document.set_type(document.make(Kind::string, document.keep(text)), type);
}

}  // namespace

int infinity_of(LogicalType type, int64_t count) {
  // Older versions send another day for infinity, the day before that of -infinity.
  if (type.id == TypeId::date)
    return count == 2'146'033'979 || count == -2'147'472'692 ? 1 : count == -2'147'472'691 ? -1 : 0;
  if (type.id == TypeId::time) return 0;
  const bool is_local = type.id == TypeId::local_timestamp;
  if (count == 9'223'372'036'825'200'000 || (is_local && count == INT64_MAX)) return 1;
  return count == -9'223'372'036'832'400'000 || (is_local && count == INT64_MIN) ? -1 : 0;
}

std::string signed_time_text(LogicalType type, int64_t count) {
  constexpr int64_t days_in_400_years = 146'097;
  const bool is_date = type.id == TypeId::date;
  const auto [seconds, rest] = floor_divide(count, units_per_second(type));
  const auto [days, in_day] = floor_divide(seconds, seconds_per_day);
  // The calendar repeats after 400 years, and std::chrono has only 65,535.
  const auto [cycles, in_cycle] = floor_divide(is_date ? count : days, days_in_400_years);
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{in_cycle}}};
  const std::string day = fmt::format("{:+05}-{:02}-{:02}", int{date.year()} + 400 * cycles,
                                      unsigned{date.month()}, unsigned{date.day()});
  return is_date ? day : fmt::format("{}T{}Z", day, clock_text(in_day, {rest, type.scale}));
}

NodeId make_from_count(Document& document, LogicalType type, int64_t count, TimeStyle style) {
  if (type.id == TypeId::duration) {
    return make_microseconds(
        document, type.scale == 6 ? fmt::to_string(count)
                                  : fmt::format("{}{}.{:03}", count < 0 ? "-" : "",
                                                std::abs(count / 1000), std::abs(count % 1000)));
  }
  if (const int sign = infinity_of(type, count))
    return make_typed_string(document, type, sign > 0 ? "infinity" : "-infinity");
  const std::string text = count_text(type, count, style);
  return text.empty() ? document.set_type(document.make_number(count), type)
                      : make_typed_string(document, type, text);
}

NodeId make_microseconds(Document& document, std::string_view count) {
  return make_typed_string(document, {TypeId::duration, 6}, fmt::format("{} microseconds", count));
}

Result<NodeId> make_decimal(Document& document, LogicalType type, std::string_view twos_complement,
                            int64_t scale) {
  const auto digits = spell_decimal(twos_complement, scale);
  if (!digits) return std::unexpected(digits.error());
  return document.set_type(document.make(Kind::number, document.keep(*digits)), type);
}

std::string uuid_text(std::string_view bytes) {
  std::string text = hex(bytes);
  for (const size_t dash : {8U, 13U, 18U, 23U}) text.insert(dash, 1, '-');
  return text;
}

std::optional<std::array<char, 16>> uuid_bytes(std::string_view text) {
  constexpr size_t length = 36;
  if (text.size() != length) return std::nullopt;
  std::array<char, 16> bytes{};
  const char* at = text.begin();
  for (size_t i = 0; i < bytes.size(); ++i, at += 2) {
    if ((i == 4 || i == 6 || i == 8 || i == 10) && *at++ != '-') return std::nullopt;
    uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes.at(i) = static_cast<char>(byte);
  }
  return bytes;
}

NodeId make_uuid(Document& document, std::string_view bytes) {
  return make_typed_string(document, {TypeId::uuid}, uuid_text(bytes));
}

NodeId make_interval(Document& document, uint32_t months, uint32_t days, uint32_t millis) {
  return make_typed_string(
      document, {TypeId::interval, 3},
      fmt::format("P{}M{}DT{}.{:03}S", months, days, millis / 1000, millis % 1000));
}

NodeId make_date(Document& document, int64_t year, int64_t month, int64_t day) {
  return make_typed_string(document, {TypeId::date}, date_text(year, month, day));
}

NodeId make_time(Document& document, int64_t hours, int64_t minutes, int64_t seconds,
                 int64_t nanos) {
  return make_typed_string(document, {TypeId::time, 9},
                           clock_text(hours, minutes, seconds, shortest_fraction(nanos)));
}

NodeId make_duration(Document& document, int64_t seconds, int64_t nanos) {
  const Fraction fraction = shortest_fraction(std::abs(nanos));
  return make_typed_string(document, {TypeId::duration, 9},
                           fmt::format("{}{}.{:0{}}s", nanos < 0 && seconds == 0 ? "-" : "",
                                       seconds, fraction.value, fraction.digits));
}

NodeId make_timestamp(Document& document, int64_t seconds, int64_t nanos) {
  const std::string text = timestamp_text(seconds, shortest_fraction(nanos), true);
  return text.empty() ? no_node : make_typed_string(document, {TypeId::timestamp, 9}, text);
}

}  // namespace penstock
