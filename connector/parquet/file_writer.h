#pragma once

#include <memory>
#include <string>

#include "base/compression.h"
#include "parquet/shredder.h"

namespace penstock::parquet {

// Gives the bytes of one Parquet file, in order. Between calls it keeps only the footer.
class FileWriter {
 public:
  // Requires a structure.
  FileWriter(std::shared_ptr<const Column> schema, Compression compression);

  // It has one column that is always null if the given schema has none, since readers need one.
  [[nodiscard]] const Column& schema() const { return *schema_; }

  // Moves the rows out of `rows`, which must have this schema. Does nothing if there are none.
  void append_row_group(std::string& out, Shredder& rows);
  // Ends the file. Requires a row group.
  void append_footer(std::string& out) const;

 private:
  std::shared_ptr<const Column> schema_;
  Compression compression_;
  int64_t size_ = 0;
  int64_t rows_ = 0;
  size_t row_groups_ = 0;
  // Parquet's `RowGroup` for each.
  std::string row_group_metadata_;
};

}  // namespace penstock::parquet
