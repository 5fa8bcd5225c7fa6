#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "sink/row_change.h"

namespace penstock {

// The latest changes that one partition's records have made to some rows of one sink. It does no
// I/O, and its size grows with the rows that it watches, not with the changes.
class RowHistory {
 public:
  // Orders the items of a partition.
  struct Position {
    Offset offset = 0;
    // Among the record's items.
    size_t item = 0;

    auto operator<=>(const Position&) const = default;
  };

  // What is left of a change, if all later ones are to hold.
  struct Remainder {
    bool is_superseded = false;
    // A later record that is not yet committed has the same row.
    bool is_undecided = false;
    // The cells whose columns later changes have set.
    std::vector<size_t> stale_cells;
    // The version that the row has by now, if that is not the change's own.
    std::string version;
  };

  // Changes to other rows are forgotten. Returns whether the row is new.
  bool watch(const RowChange& change);
  // `version` is the text of the change's version cell.
  void add_written(const RowChange& change, Position position, std::string_view version);
  void add_uncommitted(const RowChange& change, Position position);

  // Requires a change that is watched.
  [[nodiscard]] Remainder remainder_of(const RowChange& change, Position position,
                                       std::string_view version) const;

 private:
  // Sorted names.
  using Columns = std::vector<std::string>;

  struct Write {
    // Null for the whole row.
    const Columns* columns = nullptr;
    Position position;
    std::string version;
  };

  struct Row {
    // The latest for each set of columns.
    std::vector<Write> writes;
    std::optional<Position> uncommitted;
  };

  struct Table {
    std::unordered_map<std::string, Row> rows;
    // Its truncates, as if they were a row's deletes.
    Row whole;
    // Of any row.
    std::optional<Position> last_write;
    std::optional<Position> last_uncommitted;
  };

  // Null unless it is watched.
  static Row* row_of(Table& table, const RowChange& change);
  const Columns* columns_of(const RowChange& change);

  std::map<std::string, Table> tables_;
  std::set<Columns> column_sets_;
};

}  // namespace penstock
