#pragma once

#include <functional>
#include <vector>

#include "postgres/rows.h"

// Which rows of a table may share a statement. A statement takes rows with the same columns, and no
// key twice. Every row is written, so none escapes a constraint or trigger by being superseded.
namespace penstock::postgres {

// Positions of columns.
using Shape = std::vector<size_t>;

// One text for the usual spellings of one value in a key column.
[[nodiscard]] std::string normalized_key(std::string text, TypeKind kind);

// Rows that one statement writes.
struct RowGroup {
  // Empty for deletes.
  Shape shape;
  std::vector<size_t> rows;
};

// Run in order, the groups write each key's rows in their order. Rows of different keys change
// places only where the table cannot make them conflict.
[[nodiscard]] std::vector<RowGroup> upsert_groups(const Rows& rows);

// Run in order, the groups write all rows in their order. A row joins the row before it only if
// `may_follow` says so.
[[nodiscard]] std::vector<RowGroup> ordered_groups(
    const Rows& rows, const std::function<bool(size_t row)>& may_follow);

// Sets of rows in which no key occurs twice. Run in order, they write each key's rows in their
// order, whatever the order within a set. With `one_by_one`, each row is a set of its own.
[[nodiscard]] std::vector<std::vector<size_t>> rounds_of_distinct_keys(const Rows& rows,
                                                                       const Target& target,
                                                                       bool one_by_one);

// The rows, in ascending order, whose key is certain not to be that of an earlier row.
[[nodiscard]] std::vector<size_t> first_of_their_keys(const Rows& rows);

}  // namespace penstock::postgres
