#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace penstock {

// Times by patterns like strftime's, in the zones of the system's database. A zone is a name such
// as Europe/Berlin, UTC, or an offset such as +02:00. Thread-safe.

// An empty pattern means RFC 3339.
[[nodiscard]] Result<std::string> format_in_zone(UnixMicros time, std::string_view pattern,
                                                 std::string_view zone);
// The zone counts only for a text without an offset. An empty pattern reads what `parse_time` does.
[[nodiscard]] Result<UnixMicros> parse_in_zone(std::string_view text, std::string_view pattern,
                                               std::string_view zone);

}  // namespace penstock
