#include "postgres/own_table.h"

#include "postgres/errors.h"
#include "postgres/new_columns.h"

namespace penstock::postgres {

SinkResult<bool> has_table(Connection& connection, const std::string& name, Deadline deadline) {
  const auto found =
      connection.run({{"SELECT WHERE to_regclass($1) IS NOT NULL", {{name}}}}, deadline);
  if (!found) return std::unexpected(as_outage(found.error()));
  return found->front().rows() == 1;
}

SinkResult<> ensure_own_table(Connection& connection, const std::string& name,
                              std::string_view setting, const std::vector<std::string>& definitions,
                              const Logger& log, Deadline deadline) {
  const auto exists = has_table(connection, name, deadline);
  if (!exists) return std::unexpected(exists.error());
  if (*exists) return {};
  std::vector<Statement> statements{lock_for_definitions()};
  for (const std::string& sql : definitions) statements.push_back({sql});
  if (const auto created = connection.transact(statements, deadline); !created) {
    return std::unexpected(as_outage(
        created.error(),
        fmt::format(
            R"(create table {} as the manual's page on Postgres shows, or choose another place with "{}")",
            name, setting)));
  }
  log.info("created table {}", name);
  return {};
}

}  // namespace penstock::postgres
