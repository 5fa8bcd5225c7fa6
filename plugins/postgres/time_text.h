#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

// Times that Postgres would misread, or cannot read as they are written.
namespace penstock::postgres {

[[nodiscard]] std::unexpected<RecordError> bad_time(std::string message);

// Accepts milliseconds for the years 1973 to 5138, and for the same distances before 1970.
[[nodiscard]] RecordResult<UnixMicros> time_from_number(std::string_view number);

// Refuses ambiguous zones. Postgres would read IST as Israel's time, and GMT+2 as two hours behind
// UTC.
[[nodiscard]] RecordResult<> check_zone(std::string_view given);

// Postgres would read 01/02/2024 by its DateStyle, and "today" as the day of the write.
[[nodiscard]] RecordResult<> check_time_text(std::string_view given);

// ISO 8601 puts a sign before a year outside 0 to 9999, where Postgres writes BC after it. Empty if
// the text does not start in that way.
[[nodiscard]] std::optional<std::string> from_signed_year(std::string_view text);

}  // namespace penstock::postgres
