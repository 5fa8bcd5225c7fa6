#pragma once

#include <cstdint>
#include <string>

#include "base/compression.h"
#include "parquet/column_buffer.h"
#include "parquet/statistics.h"

namespace penstock::parquet {

struct ColumnChunk {
  // Parquet's `ColumnChunk`, for the footer.
  ThriftStruct metadata;
  int64_t uncompressed_size = 0;
  int64_t nulls = 0;
  std::optional<Bounds> bounds;
};

// Appends the pages of one column of a row group to `out`. `position` is where in the file they
// start.
[[nodiscard]] ColumnChunk append_column_chunk(std::string& out, int64_t position, const Leaf& leaf,
                                              const ColumnBuffer& buffer, Compression compression);

}  // namespace penstock::parquet
