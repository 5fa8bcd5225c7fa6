#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace penstock {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Deadline = TimePoint;
using Duration = std::chrono::milliseconds;

// Stands for "no limit", and can still be added to a TimePoint.
inline constexpr Duration forever = std::chrono::years{100};

// What is left until `deadline`, for C interfaces: at least 1, since 0 often means "no limit".
[[nodiscard]] int milliseconds_until(Deadline deadline);

[[nodiscard]] inline double in_seconds(std::chrono::duration<double> time) { return time.count(); }

using UnixMicros = std::chrono::sys_time<std::chrono::microseconds>;
using UnixMillis = std::chrono::sys_time<std::chrono::milliseconds>;

[[nodiscard]] UnixMillis wall_time();

// As in 2026-03-15T08:00:00.250, with no zone. Requires 1 to 9 `digits`, and a `fraction` that fits
// them and is not negative.
[[nodiscard]] std::string format_date_and_time(std::chrono::sys_seconds time, int64_t fraction,
                                               int digits);
// RFC 3339 in UTC, with three or six decimals.
[[nodiscard]] std::string format_time(UnixMicros time);

// Reads `YYYY-MM-DD[(T| )hh:mm[:ss[.fraction]]][Z|±hh[[:]mm]]`. No zone means UTC.
[[nodiscard]] std::optional<UnixMicros> parse_time(std::string_view text);

}  // namespace penstock
