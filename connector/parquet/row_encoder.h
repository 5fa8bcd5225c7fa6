#pragma once

#include <memory>

#include "base/compression.h"
#include "parquet/schema_tracker.h"
#include "staging/encoder.h"
#include "staging/spool.h"

namespace penstock::parquet {

struct EncoderOptions {
  // Every item must have been admitted by it.
  std::shared_ptr<SchemaTracker> tracker;
  // The item's cell that has the row.
  size_t row_cell = 0;
  Compression compression = Compression::zstd;
  // The most memory that the columns of one row group may take while they are encoded.
  size_t row_group_memory = 0;
  // Rows wait there until they fill a row group. It may be null if only the last bytes are taken.
  std::shared_ptr<Spool> spool;
};

// Rows are kept as JSON until a row group is due. So an open file takes no memory for its columns,
// and its schema is fixed as late as possible. The encoder refers to `options`.
[[nodiscard]] std::unique_ptr<Encoder> make_encoder(const EncoderOptions& options);

}  // namespace penstock::parquet
