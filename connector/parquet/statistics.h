#pragma once

#include <cstdint>
#include <string_view>

#include "parquet/column_buffer.h"
#include "parquet/thrift.h"

namespace penstock::parquet {

// Parquet's `Statistics` for a column chunk, by which readers skip it. `values` are in the encoding
// of `buffer`, and must include each of its values at least once.
[[nodiscard]] ThriftStruct statistics_of(const Column& column, const ColumnBuffer& buffer,
                                         std::string_view values, int64_t nulls);

}  // namespace penstock::parquet
