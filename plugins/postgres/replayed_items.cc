#include "postgres/replayed_items.h"

#include "base/units.h"
#include "postgres/errors.h"
#include "postgres/own_table.h"
#include "sink/sink_admin.h"

namespace penstock::postgres {
namespace {

constexpr std::string_view replayed_definition = R"(
CREATE TABLE IF NOT EXISTS {} (
  group_id text, sink text, topic text, partition integer, record_offset bigint, item text,
  format_version integer NOT NULL DEFAULT 1,
  replayed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (group_id, sink, topic, partition, record_offset, item)))";

constexpr std::string_view store_replayed_sql = R"(
WITH given AS (
  SELECT * FROM unnest($3::text[], $4::text[]::integer[], $5::text[]::bigint[], $6::text[])
    WITH ORDINALITY AS each(topic, partition, record_offset, item, place)
), stored AS (
  INSERT INTO {} (group_id, sink, topic, partition, record_offset, item)
  SELECT $1, $2, topic, partition, record_offset, item FROM given
  ON CONFLICT DO NOTHING RETURNING topic, partition, record_offset, item
)
SELECT place - 1 FROM given JOIN stored USING (topic, partition, record_offset, item) ORDER BY 1)";

}  // namespace

SinkResult<> ReplayedItems::ensure(Connection& connection, Deadline deadline) const {
  return ensure_own_table(connection, name_, "offsets_table",
                          {fmt::format(replayed_definition, name_)}, log_, deadline);
}

SinkResult<Selection> ReplayedItems::keep_new(Connection& connection, Batch batch,
                                              Deadline deadline) const {
  std::vector columns(4, TextArray{batch.size()});
  for (const Item* item : batch) {
    const Message& message = *item->message;
    columns[0].add(message.partition->topic);
    columns[1].add(std::to_string(message.partition->number));
    columns[2].add(std::to_string(message.offset));
    columns[3].add(replay_key(*item));
  }
  Statement statement{fmt::format(store_replayed_sql, name_), {{group_}, {sink_}}};
  for (TextArray& column : columns) statement.parameters.push_back(column.take());
  const auto stored = connection.run({statement}, deadline);
  if (!stored) return std::unexpected(as_outage(stored.error()));
  Selection fresh;
  for (int row = 0; row < stored->front().rows(); ++row)
    fresh.add(batch, static_cast<size_t>(parse_integer(stored->front().text(row, 0)).value()));
  return fresh;
}

Statement ReplayedItems::forgetting(const Partition& partition, Offset from) const {
  return {fmt::format("DELETE FROM {} WHERE group_id = $1 AND sink = $2 AND topic = $3 AND "
                      "partition = $4 AND record_offset >= $5",
                      name_),
          {{group_},
           {sink_},
           {partition.topic},
           {std::to_string(partition.number)},
           {std::to_string(from)}}};
}

}  // namespace penstock::postgres
