#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

namespace penstock::parquet {

// Where several scalar types hold all values of a field, the first of them is chosen.
enum class Type : uint8_t {
  null,  // no value has been seen yet
  boolean,
  int32,
  int64,
  float32,
  float64,
  decimal,
  date,
  time,
  timestamp,
  local_timestamp,
  timestamp_ns,
  local_timestamp_ns,
  uuid,
  string,
  bytes,
  json,
  structure,
  list,
  map,
};

inline constexpr int most_decimal_digits = 38;
inline constexpr size_t most_leaves = 5000;
// Readers refuse much deeper schemas.
inline constexpr int deepest_nesting = 24;

// A column, or a group of columns.
struct Column {
  [[nodiscard]] bool is_group() const { return type >= Type::structure; }
  // The number of columns that hold values.
  [[nodiscard]] size_t leaves() const;

  // These three require a structure. `guess` is tried first, since records mostly have their fields
  // in one order. The result is the number of children if there is no such field.
  [[nodiscard]] size_t position_of(std::string_view field, size_t guess) const {
    return guess < children.size() && is_same_text(children[guess].name, field) ? guess
                                                                                : search(field);
  }
  Column& add(Column child);
  [[nodiscard]] size_t search(std::string_view field) const;

  // Requires a map.
  [[nodiscard]] const Column& key_column() const;

  bool operator==(const Column&) const = default;

  std::string name;
  Type type = Type::null;
  // Of a decimal.
  uint8_t precision = 0;
  uint8_t scale = 0;
  // A structure's fields, or the one element of a list, or the one value of a map.
  std::vector<Column> children;
  // A child may also be found under names that it had before.
  std::map<std::string, size_t, std::less<>> positions;

  // Only the schema of a table sets the rest.
  int32_t id = 0;
  bool is_required = false;
  // Of bytes that all have one length.
  uint32_t length = 0;
  // The type that the file shows, if it is not the one to which values are converted.
  std::optional<Type> shown_as;
  // The one key of a map. Without it, the keys are strings.
  std::vector<Column> key;
};

// Reads the `schema` setting, which has been turned into JSON. The result is a structure.
[[nodiscard]] Result<Column> parse_schema(std::string_view json);

// Without the fields that have never had a value. Empty if nothing is left.
[[nodiscard]] std::optional<Column> known_part(const Column& column);

// As the setting spells it, on one line: `long`, `[{sku: string}]`.
[[nodiscard]] std::string to_string(const Column& column);

// A line of the setting for each field of a structure. The setting has no type for a field
// that was always null, so such a field is a comment, or is left out if it is nested.
[[nodiscard]] std::vector<std::string> to_lines(const Column& structure);

}  // namespace penstock::parquet
