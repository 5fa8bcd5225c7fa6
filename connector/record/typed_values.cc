#include "record/typed_values.h"

#include <chrono>
#include <cstdlib>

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

// Empty outside the years 1 to 9999.
std::string date_text(int64_t days) {
  constexpr int64_t first_day = -719'162;
  constexpr int64_t last_day = 2'932'896;
  if (days < first_day || days > last_day) return "";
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
  const auto [days, in_day] = floor_divide(seconds, seconds_per_day);
  const std::string day = date_text(days);
  if (day.empty()) return "";
  return fmt::format("{}T{}{}", day, clock_text(in_day, fraction), is_utc ? "Z" : "");
}

// Empty if the count has no ISO 8601 text.
std::string count_text(LogicalType type, int64_t count, TimeStyle style) {
  if (type.id == TypeId::date) return date_text(count);
  const int64_t per_second = type.scale == 3 ? 1000 : type.scale == 6 ? 1'000'000 : 1'000'000'000;
  const auto [seconds, rest] = floor_divide(count, per_second);
  const Fraction fraction{rest, type.scale};
  if (type.id != TypeId::time)
    return timestamp_text(seconds, fraction, type.id == TypeId::timestamp);
  const int64_t end_of_day = seconds_per_day * per_second;
  if (count == end_of_day && style == TimeStyle::connect_json) return "24:00:00";
  return count < 0 || count > end_of_day ? "" : clock_text(seconds, fraction);
}

// Requires a count that has no ISO 8601 text.
bool is_infinity(LogicalType type, int64_t count, TimeStyle style) {
  // What Debezium sends for Postgres's infinite timestamps, in any unit.
  constexpr int64_t positive = 9'223'372'036'825'200'000;
  constexpr int64_t negative = -9'223'372'036'832'400'000;
  return type.id != TypeId::time &&
         (style == TimeStyle::connect_json || count == positive || count == negative);
}

NodeId make_typed_string(Document& document, LogicalType type, std::string_view text) {
  return document.set_type(document.make(Kind::string, document.keep(text)), type);
}

}  // namespace

NodeId make_from_count(Document& document, LogicalType type, int64_t count, TimeStyle style) {
  if (type.id == TypeId::duration) return make_microseconds(document, fmt::to_string(count));
  const std::string text = count_text(type, count, style);
  if (!text.empty()) return make_typed_string(document, type, text);
  if (is_infinity(type, count, style))
    return make_typed_string(document, type, count > 0 ? "infinity" : "-infinity");
  return document.set_type(document.make_number(count), type);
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
