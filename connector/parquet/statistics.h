#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parquet/column_buffer.h"
#include "parquet/thrift.h"

namespace penstock::parquet {

// In the plain encoding, with no length in front. Long ones are cut so that they still are bounds.
struct Bounds {
  std::string lowest;
  std::string highest;
  bool is_lowest_exact = true;
  bool is_highest_exact = true;
};

// `values` are in the encoding of `buffer`, and must include each of its values at least once.
// Empty if there are none, or if they have no order, as with a NaN among them.
[[nodiscard]] std::optional<Bounds> bounds_of(const Column& column, const ColumnBuffer& buffer,
                                              std::string_view values);

// Parquet's `Statistics` for a column chunk, by which readers skip it.
[[nodiscard]] ThriftStruct statistics_of(const std::optional<Bounds>& bounds, int64_t nulls);

}  // namespace penstock::parquet
