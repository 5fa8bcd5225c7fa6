#include "postgres/gaps_table.h"

#include "base/log.h"
#include "base/units.h"
#include "postgres/errors.h"
#include "postgres/own_table.h"

namespace penstock::postgres {
namespace {

constexpr int gaps_format_version = 1;

constexpr std::string_view gaps_definition = R"(
CREATE TABLE IF NOT EXISTS {} (
  group_id text, sink text, topic text, partition integer, first_offset bigint, part text,
  end_offset bigint NOT NULL,
  fence bigint NOT NULL,
  routing text NOT NULL DEFAULT '',
  format_version integer NOT NULL DEFAULT 1,
  stored_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (group_id, sink, topic, partition, first_offset, part)))";

constexpr std::string_view asking_for_rights = R"(
SELECT WHERE (SELECT bool_and(has_table_privilege(to_regclass($1), each))
              FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) each))";

constexpr std::string_view store_gaps_sql = R"(
INSERT INTO {gaps} ({key}, first_offset, part, end_offset, fence)
SELECT $1, $2, $3, $4, first_offset, part, first_offset + 1, $5
FROM unnest($6::text[]::bigint[], $7::text[]) AS each(first_offset, part)
ON CONFLICT DO NOTHING)";

constexpr std::string_view skipping = R"(
INSERT INTO {gaps} ({key}, first_offset, part, end_offset, fence)
SELECT {key}, next_offset, '', $5::bigint, fence FROM {offsets}
WHERE {row} AND next_offset < $5::bigint FOR UPDATE
ON CONFLICT ({key}, first_offset, part) DO UPDATE SET end_offset = excluded.end_offset)";

constexpr std::string_view following_the_fence = R"(
INSERT INTO {gaps} AS origin ({key}, first_offset, part, end_offset, fence, stored_at)
SELECT {key}, -1, '', next_offset, fence, $5::timestamptz FROM {offsets} WHERE {row}
ON CONFLICT ({key}, first_offset, part) DO UPDATE SET fence = excluded.fence,
  end_offset = CASE excluded.fence WHEN origin.fence + 1 THEN origin.end_offset ELSE excluded.end_offset END,
  stored_at = CASE excluded.fence WHEN origin.fence + 1 THEN origin.stored_at ELSE excluded.stored_at END,
  routing = CASE excluded.fence WHEN origin.fence + 1 THEN origin.routing ELSE '' END
RETURNING routing)";

constexpr std::string_view noting_the_routing =
    "UPDATE {gaps} SET routing = $5 WHERE {row} AND first_offset = -1";

constexpr std::string_view forgetting =
    "DELETE FROM {gaps} WHERE {row} AND first_offset >= (SELECT next_offset FROM {offsets} WHERE "
    "{row})";

constexpr std::string_view shortening = R"(
UPDATE {gaps} SET end_offset = next_offset FROM (SELECT next_offset FROM {offsets} WHERE {row}) stored
WHERE {row} AND end_offset > next_offset)";

constexpr std::string_view reading_the_origin = R"(
SELECT end_offset, floor(extract(epoch FROM stored_at) * 1000)::bigint, format_version FROM {gaps}
WHERE {row} AND first_offset = -1 AND fence = (SELECT fence FROM {offsets} WHERE {row}))";

constexpr std::string_view reading = R"(
SELECT first_offset, end_offset, part FROM {gaps}
WHERE {row} AND first_offset BETWEEN 0 AND $6 AND end_offset > $5)";

Parameter number(int64_t value) { return {std::to_string(value)}; }

}  // namespace

GapsTable::GapsTable(const Target& target, std::string group)
    : name_(TableName{target.offsets_table.schema, "penstock_gaps"}.quoted()),
      offsets_(target.offsets_table.quoted()),
      group_(std::move(group)),
      sink_(target.sink_name),
      log_(target.log),
      is_in_use_(target.stores_gaps) {}

Statement GapsTable::about(const Partition& partition, std::string_view sql,
                           std::vector<Parameter> more) const {
  more.insert(more.begin(), {{group_}, {sink_}, {partition.topic}, number(partition.number)});
  return {
      fmt::format(fmt::runtime(sql), fmt::arg("gaps", name_), fmt::arg("offsets", offsets_),
                  fmt::arg("key", "group_id, sink, topic, partition"),
                  fmt::arg("row", "group_id = $1 AND sink = $2 AND topic = $3 AND partition = $4")),
      std::move(more)};
}

SinkResult<bool> GapsTable::is_usable(Connection& connection, Deadline deadline) const {
  const auto found = connection.run({{std::string{asking_for_rights}, {{name_}}}}, deadline);
  if (!found) return std::unexpected(as_outage(found.error()));
  return found->front().rows() == 1;
}

SinkResult<> GapsTable::ensure(Connection& connection, Deadline deadline) const {
  const auto made = ensure_own_table(connection, name_, "offsets_table",
                                     {fmt::format(gaps_definition, name_)}, log_, deadline);
  if (!made && !connection.is_usable()) return std::unexpected(made.error());
  const auto usable = is_usable(connection, deadline);
  if (!usable) return std::unexpected(usable.error());
  if (*usable) {
    *is_in_use_ = true;
  } else {
    log_.warn(R"(sink "{}" cannot make or use table {}, so a replay may repeat a record in it, )"
              "and a restart with other routing is not checked. Create the table and grant the "
              "rights as the manual's page on Postgres shows",
              sink_, name_);
  }
  return {};
}

size_t GapsTable::add_move(std::vector<Statement>& statements, Statement move,
                           const Partition& partition, Offset skips_to) const {
  const bool is_in_use = *is_in_use_;
  if (is_in_use && skips_to > 0)
    statements.push_back(about(partition, skipping, {number(skips_to)}));
  const size_t position = statements.size();
  statements.push_back(std::move(move));
  if (!is_in_use) return position;
  statements.insert(statements.end(),
                    {about(partition, following_the_fence, {{format_time(wall_time())}}),
                     about(partition, forgetting), about(partition, shortening)});
  return position;
}

std::string GapsTable::routing_in(std::span<const QueryResult> answers, size_t position) {
  const size_t next = position + 1;
  const bool is_returned = next < answers.size() && answers[next].rows() == 1 &&
                           PQfnumber(answers[next].get(), "routing") == 0;
  return is_returned ? std::string{answers[next].text(0, 0)} : "";
}

void GapsTable::add_routing(std::vector<Statement>& statements, const Partition& partition,
                            const std::string& routing) const {
  if (*is_in_use_) statements.push_back(about(partition, noting_the_routing, {{routing}}));
}

void GapsTable::add_gaps(std::vector<Statement>& statements, const CheckpointUpdate& update) const {
  if (update.gaps.empty() || !*is_in_use_) return;
  TextArray offsets{update.gaps.size()};
  TextArray parts{update.gaps.size()};
  for (const Gap& gap : update.gaps) {
    offsets.add(std::to_string(gap.first));
    parts.add(gap.part);
  }
  statements.push_back(about(update.partition, store_gaps_sql,
                             {number(update.stored.fence), offsets.take(), parts.take()}));
}

SinkResult<std::optional<GapList>> GapsTable::read(Connection& connection,
                                                   const Partition& partition, Offset first,
                                                   Offset last, Deadline deadline) const {
  const auto usable = is_usable(connection, deadline);
  if (!usable) return std::unexpected(usable.error());
  if (!*usable) return std::nullopt;
  const auto answers = connection.run({about(partition, reading_the_origin),
                                       about(partition, reading, {number(first), number(last)})},
                                      deadline);
  if (!answers) return std::unexpected(as_outage(answers.error()));
  const auto integer = [](const QueryResult& answer, int row, int column) {
    return parse_integer(answer.text(row, column)).value_or(0);
  };
  const QueryResult& origin = answers->front();
  if (origin.rows() == 0) return std::nullopt;
  if (integer(origin, 0, 2) != gaps_format_version) {
    return std::unexpected(Failure{
        Verdict::fatal, "stored_offset",
        fmt::format("table {} has format version {}, and this Penstock knows {}; upgrade it", name_,
                    integer(origin, 0, 2), gaps_format_version)});
  }
  const QueryResult& rows = answers->back();
  std::vector<Gap> gaps;
  gaps.reserve(static_cast<size_t>(rows.rows()));
  for (int row = 0; row < rows.rows(); ++row)
    gaps.push_back({integer(rows, row, 0), integer(rows, row, 1), std::string{rows.text(row, 2)}});
  return GapList{{integer(origin, 0, 0), UnixMillis{Duration{integer(origin, 0, 1)}}},
                 std::move(gaps)};
}

}  // namespace penstock::postgres
