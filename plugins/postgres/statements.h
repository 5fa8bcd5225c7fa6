#pragma once

#include <vector>

#include "postgres/connection.h"
#include "postgres/row_groups.h"

// The SQL for a batch. Record data travels only as parameters and COPY rows.
namespace penstock::postgres {

struct RowStatement {
  Statement statement;
  // Those that it writes or deletes.
  std::vector<size_t> rows;
};

// The columns to write, if one list serves all rows: a row may lack a column only where NULL is
// its default anyway.
[[nodiscard]] std::optional<Shape> common_shape(const Rows& rows);

[[nodiscard]] std::string copy_sql(const Table& table, const Shape& shape);

// Gives a row if the table has the key of any of the rows.
[[nodiscard]] Statement any_stored_query(const Rows& rows);

// Whether the table would act otherwise if rows of this shape shared a statement.
[[nodiscard]] bool needs_own_statement(const Table& table, Mode mode, const Shape& shape);

// One for each group, or for each of its rows where they need their own.
[[nodiscard]] std::vector<RowStatement> group_statements(const Rows& rows, const Target& target,
                                                         const std::vector<RowGroup>& groups);

// For rows that `needs_order` has cleared. Only an upsert may have both writes and deletes.
[[nodiscard]] std::vector<Statement> bulk_statements(const Rows& rows, const Target& target);

// One for each column, which fails if the column's type refuses the row's value. They write
// nothing.
[[nodiscard]] std::vector<Statement> probe_statements(const Rows& rows, size_t row);

}  // namespace penstock::postgres
