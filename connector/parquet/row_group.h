#pragma once

#include <vector>

#include "parquet/column_buffer.h"

namespace penstock::parquet {

// The columns of one row group, while it is filled. Not thread-safe.
class RowGroup {
 public:
  // The schema that `leaves` refer to must outlive this.
  explicit RowGroup(std::vector<Leaf> leaves) : leaves_(std::move(leaves)) { clear(); }

  // A leaf that gets neither call is null in that row.
  void add(size_t leaf, Levels levels, std::string_view value) {
    memory_ += columns_[leaf].add(rows_, levels, value);
  }
  void add_null(size_t leaf, Levels levels) { memory_ += columns_[leaf].add_null(rows_, levels); }
  void end_row() { ++rows_; }
  // A whole row; see packed_row.h.
  void add_packed(std::string_view row);

  [[nodiscard]] uint32_t rows() const { return rows_; }
  [[nodiscard]] size_t memory() const { return memory_; }
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }

  // One for each leaf. The next row starts another row group.
  [[nodiscard]] std::vector<ColumnBuffer> take_columns();

 private:
  void clear();

  std::vector<Leaf> leaves_;
  std::vector<ColumnBuffer> columns_;
  uint32_t rows_ = 0;
  size_t memory_ = 0;
};

}  // namespace penstock::parquet
