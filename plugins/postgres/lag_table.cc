#include "postgres/lag_table.h"

#include "postgres/own_table.h"

namespace penstock::postgres {
namespace {

constexpr std::string_view lag_definition = R"(
CREATE TABLE IF NOT EXISTS {} (
  captured_at timestamptz NOT NULL,
  topic text NOT NULL,
  partition integer NOT NULL,
  group_id text NOT NULL,
  latest_offset bigint NOT NULL,
  committed_offset bigint))";

constexpr std::string_view inserting =
    "INSERT INTO {} (captured_at, topic, partition, group_id, latest_offset, committed_offset) "
    "VALUES ($1, $2, $3, $4, $5, $6)";

}  // namespace

SinkResult<> write_lag(const Target& target, const LagSnapshot& snapshot, Deadline deadline) {
  auto table = parse_table_name(snapshot.table);
  if (!table) return std::unexpected(Failure::down("invalid_table", table.error()));
  if (table->schema.empty()) table->schema = target.schema;
  const std::string name = table->quoted();

  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  if (auto exists = ensure_own_table(
          *connection, name, "lag_snapshots.table",
          {fmt::format(lag_definition, name),
           fmt::format("COMMENT ON TABLE {} IS 'Penstock lag snapshots, format version 1'", name)},
          target.log, deadline);
      !exists)
    return exists;

  std::vector<Statement> statements;
  statements.reserve(snapshot.rows.size());
  for (const auto& [partition, latest, committed] : snapshot.rows) {
    statements.push_back({fmt::format(inserting, name),
                          {{format_time(snapshot.captured_at)},
                           {partition.topic},
                           {std::to_string(partition.number)},
                           {snapshot.group},
                           {std::to_string(latest)},
                           {std::to_string(committed.value_or(0)), !committed}}});
  }
  if (const auto written = connection->transact(statements, deadline); !written)
    return std::unexpected(written.error());
  return {};
}

}  // namespace penstock::postgres
