#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace penstock::parquet {

// A date or a time as ISO 8601 text gave it.
struct WrittenTime {
  enum class Shape : uint8_t { date, local, zoned };

  // Each is empty if it cannot hold the value.
  [[nodiscard]] std::optional<int64_t> in_micros() const;
  [[nodiscard]] std::optional<int64_t> in_nanos() const;
  [[nodiscard]] std::optional<int32_t> in_days() const;

  Shape shape = Shape::date;
  // Since 1970, and in UTC if the text has a zone.
  int64_t micros = 0;
  // The rest, below a microsecond.
  int64_t nanos = 0;
};

// Takes what `parse_time` takes, but no leap second and nothing finer than a nanosecond.
[[nodiscard]] std::optional<WrittenTime> read_time(std::string_view text);

// `hh:mm[:ss[.fraction]]`, as microseconds since midnight.
[[nodiscard]] std::optional<int64_t> read_time_of_day(std::string_view text);

}  // namespace penstock::parquet
