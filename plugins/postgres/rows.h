#pragma once

#include <map>
#include <span>
#include <vector>

#include "postgres/values.h"

namespace penstock::postgres {

// A batch as a table's rows: a cell for each column, which is absent, null or the column's text.
class Rows {
 public:
  // Fails if the target's settings do not fit the table.
  static SinkResult<Rows> for_table(const Target& target, Table table);

  // Replaces the rows. Returns the items that cannot be one.
  Written load(Batch batch);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] size_t size() const { return items_.size(); }
  [[nodiscard]] std::span<const Cell> operator[](size_t row) const {
    return std::span{cells_}.subspan(row * table_.columns.size(), table_.columns.size());
  }
  // The row's place in the batch.
  [[nodiscard]] size_t item_of(size_t row) const { return items_.at(row); }

 private:
  struct Match {
    std::optional<size_t> column;
    bool is_exact = false;
  };

  Rows(const Target& target, Table table) : target_(&target), table_(std::move(table)) {}
  RecordResult<> fill(const Item& item, std::span<Cell> row);
  Match match(std::string_view field, size_t position);

  const Target* target_;
  Table table_;
  // For each of the target's `columns`.
  std::vector<size_t> listed_columns_;
  // Records mostly have the same fields in the same order as the last one.
  std::vector<std::pair<std::string, Match>> last_fields_;
  std::map<std::string, Match, std::less<>> known_fields_;
  ValueConverter converter_;
  Arena storage_;
  std::vector<Cell> cells_;
  std::vector<size_t> items_;
};

}  // namespace penstock::postgres
