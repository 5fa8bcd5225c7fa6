#pragma once

#include <vector>

#include "postgres/rows.h"

namespace penstock::postgres {

// The statements for `create` and `unknown_fields: add_columns`, with the types that change events
// declare, or else with types guessed from the batch's values. Field names are quoted, and those
// that cannot name a column are left out. Several members may run the statements at once.

// Records choose the names, and Postgres takes no more than 1,600 columns in a table's life.
inline constexpr size_t most_columns = 500;

[[nodiscard]] bool can_name_column(std::string_view name);

// Fails if no record has the key or the version.
[[nodiscard]] RecordResult<std::vector<Statement>> creating_statements(const Target& target,
                                                                       const TableName& name,
                                                                       Batch batch);

// Empty if there is nothing to add.
[[nodiscard]] std::vector<Statement> adding_statements(const Target& target, Rows& rows,
                                                       Batch batch);

// An advisory lock, which makes the transactions that create or change tables wait for each other.
[[nodiscard]] Statement lock_for_definitions();

}  // namespace penstock::postgres
