#pragma once

#include <memory>
#include <string>

#include "base/compression.h"
#include "parquet/row_group.h"
#include "parquet/statistics.h"

namespace penstock::parquet {

struct ColumnSummary {
  // Compressed.
  int64_t size = 0;
  // Nulls do not count as values.
  int64_t values = 0;
  int64_t nulls = 0;
  // Of each row group that has any.
  std::vector<Bounds> bounds;
  bool has_unbounded_values = false;
};

// What a table keeps about each of its files.
struct FileSummary {
  int64_t size = 0;
  int64_t rows = 0;
  std::vector<int64_t> row_group_starts;
  // One for each leaf.
  std::vector<ColumnSummary> columns;
};

// Gives the bytes of one Parquet file, in order. Between calls it keeps only the footer.
class FileWriter {
 public:
  // Requires a structure.
  FileWriter(std::shared_ptr<const Column> schema, Compression compression);

  // It has one column that is always null if the given schema has none, since readers need one.
  [[nodiscard]] const Column& schema() const { return *schema_; }

  // Moves the rows out of `rows`, which must have this schema. Does nothing if there are none.
  void append_row_group(std::string& out, RowGroup& rows);
  // Ends the file. Requires a row group.
  void append_footer(std::string& out);

  // Of the bytes that it has given so far.
  [[nodiscard]] const FileSummary& summary() const { return summary_; }

 private:
  std::shared_ptr<const Column> schema_;
  Compression compression_;
  FileSummary summary_;
  // Parquet's `RowGroup` for each.
  std::string row_group_metadata_;
};

}  // namespace penstock::parquet
