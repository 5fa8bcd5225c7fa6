#include "postgres/processed_events.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "base/units.h"
#include "postgres/errors.h"
#include "postgres/own_table.h"

namespace penstock::postgres {
namespace {

constexpr std::string_view events_definition = R"(
CREATE TABLE IF NOT EXISTS {} (
  group_id text, sink text, id text, part text,
  format_version integer NOT NULL DEFAULT 1,
  processed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (group_id, sink, id, part)))";

// The ids are inserted in sorted order, so that two members cannot deadlock on them.
constexpr std::string_view store_events_sql = R"(
INSERT INTO {} (group_id, sink, id, part)
SELECT $1, $2, id, part FROM unnest($3::text[], $4::text[]) AS given(id, part) ORDER BY id, part
ON CONFLICT DO NOTHING RETURNING id, part)";

constexpr int most_pruned = 50'000;
constexpr std::string_view pruning = R"(
WITH pruned AS (
  DELETE FROM {0} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM {0} WHERE group_id = $1 AND sink = $2 AND processed_at < now() - $3::interval
    LIMIT {1} FOR UPDATE SKIP LOCKED)) RETURNING 1)
SELECT count(*) FROM pruned)";

RecordResult<std::string> id_of(const Cell& cell) {
  constexpr size_t longest_id = 1000;
  if (cell.kind() <= Cell::Kind::null || cell.text().empty())
    return refuse(
        "missing_value",
        "deduplicate.id is nil or empty for this record, so a repeat could not be detected");
  std::string id = cell.kind() == Cell::Kind::bytes ? hex(cell.text()) : std::string{cell.text()};
  if (id.size() > longest_id || id.contains('\0') || !is_utf8(id))
    return refuse("invalid_id",
                  "deduplicate.id has a NUL, bytes that are not UTF-8, or more than 1,000 bytes; "
                  "use a hash of it");
  return id;
}

}  // namespace

SinkResult<> ProcessedEvents::maintain(Connection& connection, Deadline deadline) {
  const TimePoint now = Clock::now();
  if (now < next_tending_) return {};
  const std::string index =
      fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} (group_id, sink, processed_at)",
                  quote_name(target_.processed_table.table + "_age"), name_);
  if (auto exists =
          ensure_own_table(connection, name_, "deduplicate.table",
                           {fmt::format(events_definition, name_), index}, target_.log, deadline);
      !exists)
    return exists;
  const auto pruned = connection.transact(
      {{fmt::format(pruning, name_, most_pruned),
        {{group_},
         {target_.sink_name},
         {fmt::format("{} seconds",
                      std::chrono::ceil<std::chrono::seconds>(target_.keep_processed).count())}}}},
      deadline);
  if (!pruned) return std::unexpected(as_outage(pruned.error()));
  if (parse_integer(pruned->front().text(0, 0)) < most_pruned)
    next_tending_ = now + std::min<Duration>(target_.keep_processed / 10, std::chrono::minutes{1});
  return {};
}

SinkResult<Selection> ProcessedEvents::keep_new(Connection& connection, Batch batch,
                                                Deadline deadline) {
  std::vector<std::string> ids(batch.size());
  TextArray id_array{batch.size()};
  TextArray part_array{batch.size()};
  for (size_t i = 0; i < batch.size(); ++i) {
    const bool deletes = target_.deletes(*batch[i]);
    auto id =
        deletes ? record_id(*batch[i]->message, "") : id_of(batch[i]->cells[*target_.id_cell]);
    if (!id) return std::unexpected(Failure::of_item(i, std::move(id.error())));
    id_array.add(ids[i] = std::move(*id));
    part_array.add(batch[i]->part);
  }
  const auto stored =
      connection.run({{fmt::format(store_events_sql, name_),
                       {{group_}, {target_.sink_name}, id_array.take(), part_array.take()}}},
                     deadline);
  if (!stored) {
    next_tending_ = {};
    return std::unexpected(as_outage(stored.error()));
  }
  std::set<std::pair<std::string_view, std::string_view>> fresh;
  const QueryResult& answer = stored->front();
  for (int row = 0; row < answer.rows(); ++row)
    fresh.emplace(answer.text(row, 0), answer.text(row, 1));
  Selection selection;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (fresh.erase({ids[i], batch[i]->part}) > 0) selection.add(batch, i);
  }
  return selection;
}

}  // namespace penstock::postgres
