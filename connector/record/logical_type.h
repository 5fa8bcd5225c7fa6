#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace penstock {

// The type that a schema gave a value, where JSON's own types do not say it. It never changes how
// the value is written as JSON. A value that a script computes is plain. So are strings without a
// special meaning, booleans and null.
//
// The comments below show each type's JSON. The producer's value is not checked against its type:
// a decimal may exceed its precision, and a UUID or a time that arrived as text may be any text.
struct LogicalType {
  enum class Id : uint8_t {
    plain,
    // These two are plain to every sink but a database.
    undeclared,   // of a change event that does not say whether it stands for a time, bytes or JSON
    parsed_json,  // was a whole JSON text; the only type that null can have, which is not SQL's
                  // NULL
    int32,
    int64,
    uint64,
    float32,           // a number, "NaN", "Infinity" or "-Infinity"
    float64,           // the same
    decimal,           // a number; the schema fixes the scale
    variable_decimal,  // a number; each value has its own scale
    bytes,             // base64
    uuid,              // "123e4567-e89b-12d3-a456-426614174000"
    json,              // a string that holds JSON
    // A value outside the years 1 to 9999 is "infinity", "-infinity" or a number. The number
    // counts days, or the units that `scale` gives, since 1970.
    date,             // "2026-03-15"
    timestamp,        // "2026-03-15T18:42:42.042Z", or with an offset
    local_timestamp,  // "2026-03-15T18:42:42.042", which has no zone
    time,             // "18:42:42.042"; outside a day, a number of units since midnight
    duration,         // an exact length of time: "3.004s" or "3004000 microseconds"
    interval,         // months, days and seconds, in ISO 8601: "P1M2DT3.004S"
    nested,           // only on a cell: an array or object with typed values inside
  };

  // `precision` is 0 if the schema declares none. A scale that this struct cannot hold gives a
  // `variable_decimal`.
  [[nodiscard]] static constexpr LogicalType decimal(int64_t precision, int64_t scale) {
    if (scale < 0 || scale > UINT8_MAX) return {Id::variable_decimal};
    const bool is_valid = precision >= scale && precision <= UINT8_MAX;
    return {Id::decimal, static_cast<uint8_t>(scale),
            static_cast<uint8_t>(is_valid ? precision : 0)};
  }

  [[nodiscard]] constexpr bool is_plain() const { return id <= Id::parsed_json; }
  bool operator==(const LogicalType&) const = default;

  Id id = Id::plain;
  // The digits after the point of a decimal. For a time, the most digits that its seconds can have
  // there: 3, 6 or 9.
  uint8_t scale = 0;
  // All the digits of a decimal, or 0 if that is not known.
  uint8_t precision = 0;
};

// Types for a JSON text are a list of marks, sorted by position. Each number or string that starts
// at or after a mark has that mark's type, up to the next mark. So an array whose elements share a
// type needs one mark. Values before the first mark are plain, and field names have no type.
struct TypeMark {
  uint32_t position = 0;
  LogicalType type;
};

// Records that the value at `position` has `type`. Requires a position after those in `marks`.
inline void add_type_mark(std::vector<TypeMark>& marks, size_t position, LogicalType type) {
  if (type != (marks.empty() ? LogicalType{} : marks.back().type))
    marks.push_back({static_cast<uint32_t>(position), type});
}

}  // namespace penstock
