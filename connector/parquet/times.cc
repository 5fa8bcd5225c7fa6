#include "parquet/times.h"

#include <algorithm>
#include <string>

#include "base/clock.h"
#include "base/text.h"

namespace penstock::parquet {
namespace {

constexpr size_t date_length = std::string_view{"YYYY-MM-DD"}.size();
constexpr int64_t micros_per_day = 86'400'000'000;

}  // namespace

std::optional<int64_t> WrittenTime::in_micros() const {
  return nanos == 0 ? std::optional{micros} : std::nullopt;
}

std::optional<int64_t> WrittenTime::in_nanos() const {
  constexpr int64_t farthest = INT64_MAX / 1000 - 1;
  if (micros > farthest || micros < -farthest) return std::nullopt;
  return micros * 1000 + nanos;
}

std::optional<int32_t> WrittenTime::in_days() const {
  if (nanos != 0 || micros % micros_per_day != 0) return std::nullopt;
  return static_cast<int32_t>(micros / micros_per_day);
}

std::optional<WrittenTime> read_time(std::string_view text) {
  if (text.size() < date_length || text[4] != '-') return std::nullopt;
  const auto time = parse_time(text);
  // Python and others cannot read the year 0, or one that an offset moves past 9999.
  constexpr int64_t first = -719'162 * micros_per_day;
  constexpr int64_t end = 2'932'897 * micros_per_day;
  if (!time || time->time_since_epoch().count() < first || time->time_since_epoch().count() >= end)
    return std::nullopt;
  WrittenTime written{.micros = time->time_since_epoch().count()};
  if (text.size() == date_length) return written;
  text.remove_prefix(date_length + 1);
  const auto* at = std::ranges::find_if(text, [](char c) { return c != ':' && !is_digit(c); });
  const std::string_view clock{text.begin(), at};
  const bool has_fraction = at != text.end() && (*at == '.' || *at == ',');
  // A fraction of a minute would be misread, and a leap second would become the next minute.
  if (clock.size() == std::string_view{"hh:mm"}.size() ? has_fraction : clock.ends_with(":60"))
    return std::nullopt;
  if (has_fraction) {
    int64_t unit = 100'000'000;
    for (++at; at != text.end() && is_digit(*at); ++at, unit /= 10) {
      if (unit == 0 && *at != '0') return std::nullopt;
      if (unit < 1000) written.nanos += (*at - '0') * unit;
    }
  }
  written.shape =
      trim({at, text.end()}).empty() ? WrittenTime::Shape::local : WrittenTime::Shape::zoned;
  return written;
}

std::optional<int64_t> read_time_of_day(std::string_view text) {
  constexpr size_t longest = 40;
  const auto time =
      text.size() <= longest ? read_time("1970-01-01T" + std::string{text}) : std::nullopt;
  if (!time || time->shape != WrittenTime::Shape::local || time->micros >= micros_per_day)
    return std::nullopt;
  return time->in_micros();
}

}  // namespace penstock::parquet
