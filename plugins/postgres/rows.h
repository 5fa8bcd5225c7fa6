#pragma once

#include <algorithm>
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

  // Replaces the rows, and returns the items that cannot become a row. Some times are not yet
  // converted to UTC, so these rows are for checks only and must not be written.
  Written load(Batch batch);
  // The same within a transaction, for rows that are to be written.
  WriteResult load(Batch batch, Connection& connection, Deadline deadline);
  // Requires rows in ascending order.
  void remove(const std::vector<size_t>& rows);
  // Frees the rows.
  void clear();

  // Whether the table has a column for the field.
  [[nodiscard]] bool knows(std::string_view field, size_t position) {
    return match(field, position).is_known;
  }

  // For each column, which of the item's cells fills it.
  [[nodiscard]] std::vector<std::optional<size_t>> cells_by_column(const Item& item);
  // The texts of the item's key columns, whatever is wrong with its other values. Empty if it lacks
  // one of them. It may free the rows.
  [[nodiscard]] std::vector<std::string> key_of(const Item& item);

  // `setting` is the key that has named the column.
  [[nodiscard]] SinkResult<size_t> find_named(const std::string& name,
                                              std::string_view setting) const;
  [[nodiscard]] std::optional<size_t> version_column() const { return version_column_; }
  // Whether it is a child table's column that `parent` names.
  [[nodiscard]] bool names_parent(size_t column) const {
    return std::ranges::count(std::span{listed_columns_}.first(target_->parent_column_count),
                              column) > 0;
  }
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] size_t size() const { return items_.size(); }
  [[nodiscard]] std::span<const Cell> operator[](size_t row) const {
    return std::span{cells_}.subspan(row * table_.columns.size(), table_.columns.size());
  }
  // The row of a delete has only its key columns.
  [[nodiscard]] bool is_delete(size_t row) const { return deletes_[row]; }
  // The row's place in the batch.
  [[nodiscard]] size_t item_of(size_t row) const { return items_.at(row); }

 private:
  struct Match {
    std::optional<size_t> column;
    bool is_exact = false;
    // A generated column is known, and takes no value.
    bool is_known = false;
  };

  Rows(const Target& target, Table table) : target_(&target), table_(std::move(table)) {}
  SinkResult<> apply_settings();
  RecordResult<> fill(const Item& item, bool deletes, std::span<Cell> row);
  RecordResult<> fill_by_name(std::span<const Cell> fields, std::span<Cell> row);
  RecordResult<> check_collision(std::span<const Cell> fields, size_t column);
  RecordResult<> fill_key(const Cell& key, std::span<Cell> row);
  RecordResult<> pass_over(std::string_view field, const Cell& value);
  [[nodiscard]] RecordResult<> check_complete(std::span<const Cell> row) const;
  Match match(std::string_view field, size_t position);

  const Target* target_;
  Table table_;
  // The table's column for each of the target's `columns`.
  std::vector<size_t> listed_columns_;
  std::optional<size_t> version_column_;
  // Records mostly have the same fields in the same order as the last one.
  std::vector<std::pair<std::string, Match>> last_fields_;
  std::map<std::string, Match, std::less<>> known_fields_;
  ValueConverter converter_;
  Arena storage_;
  std::vector<Cell> cells_;
  std::vector<size_t> items_;
  std::vector<bool> deletes_;
  uint64_t ignored_fields_ = 0;
  Document key_document_;
};

}  // namespace penstock::postgres
