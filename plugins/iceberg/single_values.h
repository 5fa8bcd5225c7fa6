#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "base/json_report.h"
#include "parquet/numbers.h"
#include "parquet/schema.h"

// Values as Iceberg's "binary single-value serialization" has them, which is the form of partition
// values and bounds. Each function requires a column that is no group, and values of its type.
namespace penstock::iceberg {

using parquet::Column;
using parquet::Int128;
using parquet::Type;

template <class Number>
[[nodiscard]] Number number_from(std::string_view value) {
  Number number{};
  value.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

template <class Number>
[[nodiscard]] std::string single_value(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// For a value of four bytes or of eight.
[[nodiscard]] int64_t integer_from(std::string_view value);
[[nodiscard]] Int128 unscaled_from(std::string_view value);
[[nodiscard]] std::string decimal_value(Int128 unscaled);
// The bytes that Avro stores for each value of a decimal.
[[nodiscard]] size_t decimal_size(int precision);

// From Parquet's plain encoding.
[[nodiscard]] std::string from_plain(const Column& column, std::string_view plain);

[[nodiscard]] bool is_nan(const Column& column, std::string_view value);
// Requires that neither is NaN.
[[nodiscard]] bool is_below(const Column& column, std::string_view a, std::string_view b);

// For a partition value. `name` is for the types that need one.
[[nodiscard]] Json avro_type_of(const Column& column, const std::string& name);
void append_avro_value(std::string& out, const Column& column, std::string_view value);

}  // namespace penstock::iceberg
