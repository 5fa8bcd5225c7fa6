#pragma once

#include <vector>

#include "postgres/connection.h"
#include "postgres/rows.h"

// The SQL for a batch. Whatever the batching, the table ends up as if the rows had been written
// one by one. Record data travels only as parameters and COPY rows.
namespace penstock::postgres {

// Positions of columns.
using Shape = std::vector<size_t>;

// The columns to write, if one list serves all rows: a row may lack a column only where NULL is
// its default anyway.
[[nodiscard]] std::optional<Shape> common_shape(const Rows& rows);

[[nodiscard]] std::string copy_sql(const Table& table, const Shape& shape);

// Gives a row if the table has the key of any of the rows.
[[nodiscard]] Statement any_stored_query(const Rows& rows);

// Only an upsert may have both writes and deletes.
[[nodiscard]] std::vector<Statement> insert_statements(const Rows& rows, const Target& target);
[[nodiscard]] std::vector<Statement> delete_statements(const Rows& rows);
[[nodiscard]] std::vector<Statement> upsert_statements(const Rows& rows);

// One for each column, which fails if the column's type refuses the row's value. They write
// nothing.
[[nodiscard]] std::vector<Statement> probe_statements(const Rows& rows, size_t row);

}  // namespace penstock::postgres
