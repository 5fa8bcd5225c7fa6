#pragma once

#include <vector>

#include "postgres/rows.h"

namespace penstock::postgres {

// What `create` and `unknown_fields: add_columns` run, with types from the batch's values. Names
// from the records are quoted, and those that cannot be a column's are left out. Several members
// may run the statements at once.

// Fails if no record has the key or the version.
[[nodiscard]] RecordResult<std::vector<Statement>> creating_statements(const Target& target,
                                                                       const TableName& name,
                                                                       Batch batch);

// The same table for people to read and change, a column a line.
[[nodiscard]] std::string table_draft(const Target& target, const TableName& name, Batch batch);

// Empty if there is nothing to add.
[[nodiscard]] std::vector<Statement> adding_statements(const Target& target, Rows& rows,
                                                       Batch batch);

// Makes those that change tables wait for each other.
[[nodiscard]] Statement lock_for_definitions();

}  // namespace penstock::postgres
