#include "iceberg/single_values.h"

#include <algorithm>
#include <cmath>

#include "iceberg/avro.h"
#include "parquet/values.h"

namespace penstock::iceberg {
namespace {

using parquet::Physical;

double float_from(std::string_view value) {
  return value.size() == sizeof(float) ? number_from<float>(value) : number_from<double>(value);
}

char sign_byte(std::string_view decimal) { return (decimal.front() & 0x80) != 0 ? '\xFF' : '\0'; }

std::string sign_extended(std::string_view decimal, size_t size) {
  return std::string(size - decimal.size(), sign_byte(decimal)).append(decimal);
}

}  // namespace

int64_t integer_from(std::string_view value) {
  return value.size() == sizeof(int32_t) ? number_from<int32_t>(value)
                                         : number_from<int64_t>(value);
}

Int128 unscaled_from(std::string_view value) {
  std::string bytes = sign_extended(value, sizeof(Int128));
  std::ranges::reverse(bytes);
  return number_from<Int128>(bytes);
}

std::string decimal_value(Int128 unscaled) {
  std::string bytes = single_value(unscaled);
  std::ranges::reverse(bytes);
  std::string_view shortest = bytes;
  while (shortest.size() > 1 && shortest.front() == sign_byte(shortest.substr(1)))
    shortest.remove_prefix(1);
  return std::string{shortest};
}

size_t decimal_size(int precision) {
  Int128 largest = 0;
  for (int digit = 0; digit < precision; ++digit) largest = largest * 10 + 9;
  return decimal_value(largest).size();
}

std::string from_plain(const Column& column, std::string_view plain) {
  if (column.type != Type::decimal) return std::string{plain};
  return decimal_value(plain.size() == sizeof(Int128) ? unscaled_from(plain) : integer_from(plain));
}

bool is_nan(const Column& column, std::string_view value) {
  return (column.type == Type::float32 || column.type == Type::float64) &&
         std::isnan(float_from(value));
}

bool is_below(const Column& column, std::string_view a, std::string_view b) {
  if (column.type == Type::decimal) return unscaled_from(a) < unscaled_from(b);
  switch (physical_type(column)) {
    case Physical::int32:
    case Physical::int64:
      return integer_from(a) < integer_from(b);
    case Physical::float32:
    case Physical::float64:
      // Iceberg puts -0 before 0.
      return std::strong_order(float_from(a), float_from(b)) < 0;
    default:
      return a < b;
  }
}

Json avro_type_of(const Column& column, const std::string& name) {
  const auto fixed = [&](size_t size, Json more) {
    more.update({{"type", "fixed"}, {"name", name}, {"size", size}});
    return more;
  };
  switch (column.type) {
    case Type::boolean:
    case Type::int32:
    case Type::int64:
    case Type::float32:
    case Type::float64:
      return to_string(column);
    case Type::decimal:
      return fixed(
          decimal_size(column.precision),
          {{"logicalType", "decimal"}, {"precision", column.precision}, {"scale", column.scale}});
    case Type::date:
      return {{"type", "int"}, {"logicalType", "date"}};
    case Type::time:
      return {{"type", "long"}, {"logicalType", "time-micros"}};
    case Type::timestamp:
      return {{"type", "long"},
              {"logicalType", "timestamp-micros"},
              {"adjust-to-utc", !column.shown_as}};
    case Type::uuid:
      return fixed(physical_width(column), {{"logicalType", "uuid"}});
    case Type::bytes:
      return column.length > 0 ? fixed(column.length, Json::object()) : Json("bytes");
    default:
      return "string";
  }
}

void append_avro_value(std::string& out, const Column& column, std::string_view value) {
  const Physical physical = physical_type(column);
  if (column.type == Type::decimal) {
    out += sign_extended(value, decimal_size(column.precision));
  } else if (physical == Physical::int32 || physical == Physical::int64) {
    append_long(out, integer_from(value));
  } else if (physical == Physical::byte_array) {
    append_bytes(out, value);
  } else {
    out += value;
  }
}

}  // namespace penstock::iceberg
