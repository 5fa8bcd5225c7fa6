#include "parquet/row_group.h"

#include "parquet/packed_row.h"

namespace penstock::parquet {

void RowGroup::add_packed(std::string_view row) {
  unpack(row, leaves_, [this](size_t leaf, Levels levels, std::optional<std::string_view> value) {
    if (value) return add(leaf, levels, *value);
    add_null(leaf, levels);
  });
  end_row();
}

std::vector<ColumnBuffer> RowGroup::take_columns() {
  std::vector<ColumnBuffer> full;
  full.swap(columns_);
  for (ColumnBuffer& column : full) column.pad_to(rows_);
  clear();
  return full;
}

void RowGroup::clear() {
  columns_.clear();
  for (const Leaf& leaf : leaves_) columns_.emplace_back(leaf.width);
  rows_ = 0;
  memory_ = 0;
}

}  // namespace penstock::parquet
