#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "record/document.h"

// Renders the values of logical types as JSON, for every format. Each `make_` function returns a
// new node that carries the type.
namespace penstock {

// From Kafka Connect's JSON, the end of a day is "24:00:00" with no fraction.
enum class TimeStyle : uint8_t { standard, connect_json };

// Requires a date, a time, a timestamp of either kind, or a duration. A count that
// has no ISO 8601 text stays a number.
NodeId make_from_count(Document& document, LogicalType type, int64_t count,
                       TimeStyle style = TimeStyle::standard);

// 1 or -1 if the count is what Debezium sends for Postgres's infinity or -infinity, and else 0.
[[nodiscard]] int infinity_of(LogicalType type, int64_t count);

// Requires a date or a timestamp. ISO 8601 with a sign before the year, so for any year.
[[nodiscard]] std::string signed_time_text(LogicalType type, int64_t count);

// `count` is the text of a number.
NodeId make_microseconds(Document& document, std::string_view count);

// Fails beyond the limits of `spell_decimal`.
[[nodiscard]] Result<NodeId> make_decimal(Document& document, LogicalType type,
                                          std::string_view twos_complement, int64_t scale);

// Requires 16 bytes.
[[nodiscard]] std::string uuid_text(std::string_view bytes);
// The reverse. Empty unless `text` is 32 hexadecimal digits with the usual four dashes.
[[nodiscard]] std::optional<std::array<char, 16>> uuid_bytes(std::string_view text);
NodeId make_uuid(Document& document, std::string_view bytes);

NodeId make_interval(Document& document, uint32_t months, uint32_t days, uint32_t millis);

// These take Protobuf's fields. They write `nanos`, which must be less than a second, with 3, 6 or
// 9 digits, as Protobuf's own JSON does. Only a duration's may be negative.
NodeId make_date(Document& document, int64_t year, int64_t month, int64_t day);
NodeId make_time(Document& document, int64_t hours, int64_t minutes, int64_t seconds,
                 int64_t nanos);
NodeId make_duration(Document& document, int64_t seconds, int64_t nanos);
// `no_node` outside the years 1 to 9999.
NodeId make_timestamp(Document& document, int64_t seconds, int64_t nanos);

}  // namespace penstock
