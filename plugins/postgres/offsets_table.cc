#include "postgres/offsets_table.h"

#include <algorithm>

#include "base/units.h"
#include "postgres/errors.h"
#include "postgres/own_table.h"

namespace penstock::postgres {
namespace {

constexpr int offsets_format_version = 1;

constexpr std::string_view offsets_definition = R"(
CREATE TABLE IF NOT EXISTS {} (
  group_id text, sink text, topic text, partition integer,
  format_version integer NOT NULL,
  fence bigint NOT NULL,
  next_offset bigint NOT NULL,
  last_record_offset bigint NOT NULL DEFAULT -1,
  last_record_hash text NOT NULL DEFAULT '',
  updated_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (group_id, sink, topic, partition)))";

constexpr std::string_view claiming = R"(
INSERT INTO {table} AS stored (group_id, sink, topic, partition, format_version, fence, next_offset)
VALUES ($1, $2, $3, $4, {version}, 1, $5)
ON CONFLICT (group_id, sink, topic, partition) DO UPDATE
SET fence = stored.fence + 1, next_offset = greatest(stored.next_offset, $6), updated_at = now()
RETURNING {checkpoint})";

// Ends the session that locks the row. The server's timeouts do not end it if its member froze in
// the middle of sending or receiving.
constexpr std::string_view evicting = R"(
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE wait_event IN ('ClientRead', 'ClientWrite')
  AND backend_xid = (SELECT xmax FROM {table} WHERE {row}))";

constexpr std::string_view advancing = R"(
UPDATE {table} SET next_offset = $7, last_record_offset = $8, last_record_hash = $9, updated_at = now()
WHERE {row} AND fence = $5 AND next_offset = $6 RETURNING 1)";

constexpr std::string_view resetting = R"(
UPDATE {table} SET fence = fence + 1, next_offset = $5, updated_at = now(),
  last_record_offset = CASE next_offset WHEN $5 THEN last_record_offset ELSE -1 END,
  last_record_hash = CASE next_offset WHEN $5 THEN last_record_hash ELSE '' END
WHERE {row})";

SinkResult<Checkpoints> to_checkpoints(std::span<const CheckpointUpdate> partitions,
                                       std::span<const QueryResult> answers) {
  Checkpoints checkpoints;
  for (size_t i = 0; i < partitions.size(); ++i) {
    if (answers[i].rows() == 0) continue;
    const auto number = [&](int column) {
      return parse_integer(answers[i].text(0, column)).value_or(-1);
    };
    if (number(0) != offsets_format_version) {
      return std::unexpected(Failure{
          Verdict::fatal, "stored_offset",
          fmt::format(
              "its stored offsets have format version {}, and this Penstock knows {}; upgrade it",
              number(0), offsets_format_version)});
    }
    checkpoints[partitions[i].partition] = {
        number(1), number(2), {number(3), std::string{answers[i].text(0, 4)}}};
  }
  return checkpoints;
}

}  // namespace

Statement OffsetsTable::about(const CheckpointUpdate& update, std::string_view sql,
                              const std::vector<std::string>& more) const {
  Statement statement{
      fmt::format(
          fmt::runtime(sql), fmt::arg("table", name_), fmt::arg("version", offsets_format_version),
          fmt::arg("row", "group_id = $1 AND sink = $2 AND topic = $3 AND partition = $4"),
          fmt::arg("checkpoint",
                   "format_version, fence, next_offset, last_record_offset, last_record_hash")),
      {{group_}, {sink_}, {update.partition.topic}, {std::to_string(update.partition.number)}}};
  for (const std::string& text : more) statement.parameters.push_back({text});
  return statement;
}

SinkResult<> OffsetsTable::ensure(Connection& connection, Deadline deadline) const {
  return ensure_own_table(connection, name_, "offsets_table",
                          {fmt::format(offsets_definition, name_)}, log_, deadline);
}

SinkResult<Checkpoints> OffsetsTable::claim(Connection& connection,
                                            std::span<const CheckpointUpdate> partitions,
                                            Deadline deadline) const {
  if (auto exists = ensure(connection, deadline); !exists) return std::unexpected(exists.error());
  if (auto exists = gaps_.ensure(connection, deadline); !exists)
    return std::unexpected(exists.error());
  std::vector<Statement> claims{{"SET LOCAL lock_timeout = '1s'"}};
  std::vector<size_t> positions;
  std::vector<Statement> evictions;
  for (const CheckpointUpdate& each : partitions) {
    const Offset skips_to = each.may_skip ? each.stored.next : 0;
    positions.push_back(gaps_.add_move(
        claims, about(each, claiming, {std::to_string(each.stored.next), std::to_string(skips_to)}),
        each.partition, skips_to));
    evictions.push_back(about(each, evicting));
  }
  auto answers = connection.transact(claims, deadline);
  if (!answers && answers.error().type == "postgres_55P03" && connection.run(evictions, deadline))
    answers = connection.transact(claims, deadline);
  if (!answers)
    return std::unexpected(
        as_outage(answers.error(), "so its rows in " + name_ + " cannot be claimed"));
  Checkpoints claimed;
  for (size_t i = 0; i < partitions.size(); ++i) {
    auto one = to_checkpoints(partitions.subspan(i, 1), std::span{*answers}.subspan(positions[i]));
    if (!one) return one;
    claimed.merge(*one);
    claimed.at(partitions[i].partition).routing = GapsTable::routing_in(*answers, positions[i]);
  }
  return claimed;
}

SinkResult<Checkpoints> OffsetsTable::read(Connection& connection,
                                           std::span<const CheckpointUpdate> partitions,
                                           Deadline deadline) const {
  std::vector<Statement> statements;
  for (const CheckpointUpdate& each : partitions)
    statements.push_back(about(each, "SELECT {checkpoint} FROM {table} WHERE {row}"));
  const auto answers = connection.run(statements, deadline);
  if (!answers) return std::unexpected(as_outage(answers.error()));
  return to_checkpoints(partitions, *answers);
}

SinkResult<> OffsetsTable::advance(Connection& connection,
                                   std::span<const CheckpointUpdate> updates,
                                   Deadline deadline) const {
  std::vector<Statement> statements;
  for (const CheckpointUpdate& each : updates) {
    statements.push_back(
        about(each, advancing,
              {std::to_string(each.stored.fence), std::to_string(each.stored.next),
               std::to_string(each.to), std::to_string(each.log_fingerprint.offset),
               each.log_fingerprint.hash}));
  }
  for (const CheckpointUpdate& each : updates) {
    gaps_.add_gaps(statements, each);
    if (each.routing != each.stored.routing)
      gaps_.add_routing(statements, each.partition, each.routing);
  }
  const auto answers = connection.run(statements, deadline);
  if (!answers) return std::unexpected(as_outage(answers.error()));
  if (std::ranges::count(std::span{*answers}.first(updates.size()), 0, &QueryResult::rows) > 0)
    return std::unexpected(Failure::stale());
  return {};
}

SinkResult<std::vector<Statement>> OffsetsTable::moving(Connection& connection,
                                                        const Offsets& offsets,
                                                        Deadline deadline) const {
  if (auto exists = gaps_.ensure(connection, deadline); !exists)
    return std::unexpected(exists.error());
  std::vector<Statement> statements;
  for (const auto& [partition, offset] : offsets) {
    gaps_.add_move(statements, about({partition}, resetting, {std::to_string(offset)}), partition,
                   offset);
    gaps_.add_routing(statements, partition, "");
  }
  return statements;
}

std::string OffsetsTable::how_to_forget(const Partition& partition) const {
  return fmt::format("run DELETE FROM {} WHERE group_id = '{}' AND sink = '{}' AND topic = '{}'",
                     name_, group_, sink_, partition.topic);
}

}  // namespace penstock::postgres
