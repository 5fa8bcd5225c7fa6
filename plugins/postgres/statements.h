#pragma once

#include <vector>

#include "postgres/connection.h"
#include "postgres/row_groups.h"

// The SQL for a batch. Record data travels only as parameters and COPY rows.
namespace penstock::postgres {

// From this many rows on, the faster methods are worth their few extra round trips.
inline constexpr size_t large_batch = 200;

struct RowStatement {
  Statement statement;
  // The rows that the statement writes or deletes.
  std::vector<size_t> rows;
};

// The columns to write, if one list serves all rows: a row may lack a column only where NULL is
// its default anyway.
[[nodiscard]] std::optional<Shape> common_shape(const Rows& rows);

[[nodiscard]] Shape key_of(const Table& table);

// Deletes the rows that have given values in these columns. It takes one text[] for each column.
[[nodiscard]] std::string delete_by_columns_sql(const Table& table, const Shape& columns);

// For each of `chosen` that the table has in no newer version: its position in `chosen`, and then
// its stored `columns` as text. A key that is not unique gives two rows. Requires rows with their
// keys, and only writes or only deletes.
[[nodiscard]] Statement stored_values_query(const Rows& rows, const std::vector<size_t>& chosen,
                                            const Shape& columns);

[[nodiscard]] std::string copy_sql(const Table& table, const Shape& shape);

// A query that gives a row if the table already has the key of any of `rows`.
[[nodiscard]] Statement any_stored_query(const Rows& rows);

// INSERT checks the new row's constraints before it looks for a conflict, so without the stored
// row's values. If a constraint may need those values, the existing rows are updated first, and
// then the others are inserted.
[[nodiscard]] bool updates_first(const Table& table, const Shape& shape);

// Whether the result could differ if rows of this shape shared a statement.
[[nodiscard]] bool needs_own_statement(const Table& table, Mode mode, const Shape& shape);

// One statement for each group, or for each of its rows if `needs_own_statement` says so.
[[nodiscard]] std::vector<RowStatement> group_statements(const Rows& rows, const Target& target,
                                                         const std::vector<RowGroup>& groups);

// Only for rows for which `needs_order` is false. Only an upsert may have both writes and deletes.
[[nodiscard]] std::vector<Statement> bulk_statements(const Rows& rows, const Target& target);

// Gives the positions in `chosen` of the rows for which `condition` holds. The condition may use
// `columns`, and `chosen` must not be empty.
[[nodiscard]] Statement matching_rows_query(const Rows& rows, const std::vector<size_t>& chosen,
                                            const Shape& columns, std::string_view condition);

// Fails if the column's type refuses one of the values. It writes nothing.
[[nodiscard]] Statement probe_values(const Column& column,
                                     std::span<const std::string_view> values);

// One statement for each column, which fails if the column's type refuses the row's value. The
// statements write nothing.
[[nodiscard]] std::vector<Statement> probe_statements(const Rows& rows, size_t row);

}  // namespace penstock::postgres
