#pragma once

#include "iceberg/table.h"
#include "parquet/file_writer.h"

namespace penstock::iceberg {

// The counts and bounds that a manifest has for the columns of a file, by which engines skip it.
// They follow the table's `write.metadata.metrics` properties, but long bounds are always cut.
class ColumnMetrics {
 public:
  // `layout` must outlive this.
  ColumnMetrics(const Layout& layout, const Metadata& metadata);

  // The values of `column_metrics_fields`.
  void append(std::string& out, const parquet::FileSummary& file) const;

 private:
  struct Measured {
    size_t leaf = 0;
    bool has_bounds = false;
  };

  const Layout& layout_;
  std::vector<Measured> measured_;
};

// Of a manifest's `data_file`.
[[nodiscard]] std::vector<Json> column_metrics_fields();

}  // namespace penstock::iceberg
