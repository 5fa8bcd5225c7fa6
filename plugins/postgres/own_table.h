#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "postgres/connection.h"

namespace penstock::postgres {

// `name` is quoted for SQL.
[[nodiscard]] SinkResult<bool> has_table(Connection& connection, const std::string& name,
                                         Deadline deadline);

// Runs the definitions only if the table is missing, so a role needs no right to create a table
// that exists. `name` is quoted for SQL. `setting` is the key that chooses the name, for messages.
[[nodiscard]] SinkResult<> ensure_own_table(Connection& connection, const std::string& name,
                                            std::string_view setting,
                                            const std::vector<std::string>& definitions,
                                            const Logger& log, Deadline deadline);

}  // namespace penstock::postgres
