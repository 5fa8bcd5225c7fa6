#pragma once

#include <memory>

#include "base/compression.h"
#include "parquet/file_writer.h"
#include "parquet/schema_tracker.h"
#include "staging/encoder.h"
#include "staging/spool.h"

namespace penstock::parquet {

struct EncoderOptions {
  // The item's cell that has the row.
  size_t row_cell = 0;
  Compression compression = Compression::zstd;
  // The most memory that the columns of one row group may take while they are encoded.
  size_t row_group_memory = 0;
  // Rows wait there until they fill a row group. It may be null if only the last bytes are taken.
  std::shared_ptr<Spool> spool;
};

// For rows that `tracker` has admitted. They are kept as JSON until a row group is due, so the
// file's schema is fixed as late as possible.
[[nodiscard]] std::unique_ptr<Encoder> make_encoder(EncoderOptions options,
                                                    std::shared_ptr<const SchemaTracker> tracker);

struct PackedFile {
  std::shared_ptr<const Column> schema;
  // Once its row groups have this size, it takes no more.
  int64_t target_size = 0;
  // Filled in when the last bytes are taken.
  std::shared_ptr<FileSummary> summary;
};

// For rows that `Shredder::pack` has made for that schema.
[[nodiscard]] std::unique_ptr<Encoder> make_packed_encoder(EncoderOptions options, PackedFile file);

// Clears the document, and parses the cell of a `row` slot. The document must allow the written
// depth.
[[nodiscard]] NodeId parse_row(Document& document, std::string_view json,
                               std::vector<TypeMark> marks);

}  // namespace penstock::parquet
