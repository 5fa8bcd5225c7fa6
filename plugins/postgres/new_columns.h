#pragma once

#include <vector>

#include "postgres/rows.h"

namespace penstock::postgres {

// The statements for `create` and `unknown_fields: add_columns`, with types guessed from the
// batch's values. Field names are quoted, and those that cannot name a column are left out. Several
// members may run the statements at once.

// Fails if no record has the key or the version.
[[nodiscard]] RecordResult<std::vector<Statement>> creating_statements(const Target& target,
                                                                       const TableName& name,
                                                                       Batch batch);

// The same CREATE TABLE with one column on each line, for people to read and change.
[[nodiscard]] std::string table_draft(const Target& target, const TableName& name, Batch batch);

// Empty if there is nothing to add.
[[nodiscard]] std::vector<Statement> adding_statements(const Target& target, Rows& rows,
                                                       Batch batch);

// An advisory lock, which makes the transactions that create or change tables wait for each other.
[[nodiscard]] Statement lock_for_definitions();

}  // namespace penstock::postgres
