#include "postgres/begin_write.h"

#include "postgres/errors.h"

namespace penstock::postgres {

SinkResult<> begin_write(Connection& connection, const Target& target, Deadline deadline) {
  // A write that has waited for a truncate must see what that has stored.
  auto begun = connection.begin(
      deadline, target.source_position.empty() ? "" : "ISOLATION LEVEL READ COMMITTED");
  if (!begun || target.foreign_keys != ForeignKeys::unchecked) return begun;
  const auto set = connection.run({{"SET LOCAL session_replication_role = replica"}}, deadline);
  if (set) return {};
  return std::unexpected(
      as_outage(set.error(),
                "foreign_keys: unchecked needs a superuser, or GRANT SET ON PARAMETER "
                "session_replication_role TO this role. Otherwise set foreign_keys: wait"));
}

}  // namespace penstock::postgres
