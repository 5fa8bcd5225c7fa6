#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace penstock {

inline constexpr size_t KiB = 1024;
inline constexpr size_t MiB = 1024 * KiB;
inline constexpr size_t GiB = 1024 * MiB;

// Decimal digits with an optional minus sign, and nothing else.
[[nodiscard]] std::optional<int64_t> parse_integer(std::string_view text);

// `200ms`, `1.5s`, `1h30m`, `7d`. Only 0 needs no unit.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);

// A time as `parse_time` reads it, or how long ago: `2h` or `-2h`.
[[nodiscard]] std::optional<UnixMillis> parse_moment(std::string_view text);

// `512B`, `64KiB`, `1.5MB`. Only 0 needs no unit.
[[nodiscard]] std::optional<int64_t> parse_size(std::string_view text);

// In the largest unit that keeps the amount whole.
[[nodiscard]] std::string format_duration(Duration duration);
[[nodiscard]] std::string format_size(size_t bytes);

// Rounded for reading: `0.4s`, `45s`, `12m05s`, `3h12m`, `2d04h`.
[[nodiscard]] std::string format_span(Duration duration);

// With commas between the thousands.
[[nodiscard]] std::string format_count(uint64_t count);

// "1 record", "1,200 records".
[[nodiscard]] std::string count_of(uint64_t count, std::string_view noun);

}  // namespace penstock
