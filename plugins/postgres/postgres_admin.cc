#include "postgres/postgres_admin.h"

#include "postgres/offsets_table.h"
#include "postgres/own_table.h"
#include "postgres/replayed_items.h"

namespace penstock::postgres {

SinkResult<Offsets> read_offsets(const Target& target, const SinkContext& context,
                                 const std::vector<Partition>& partitions, Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  const auto exists = has_table(*connection, target.offsets_table.quoted(), deadline);
  if (!exists) return std::unexpected(exists.error());
  if (!*exists) return {};
  std::vector<CheckpointUpdate> wanted;
  wanted.reserve(partitions.size());
  for (const Partition& partition : partitions) wanted.push_back({partition});
  const auto stored = OffsetsTable{target, context.group()}.read(*connection, wanted, deadline);
  if (!stored) return std::unexpected(stored.error());
  Offsets offsets;
  for (const auto& [partition, checkpoint] : *stored) offsets[partition] = checkpoint.next;
  return offsets;
}

SinkResult<> move_offsets(const Target& target, const SinkContext& context, const Offsets& offsets,
                          Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  const auto has_replays = has_table(*connection, target.replayed_table.quoted(), deadline);
  if (!has_replays) return std::unexpected(has_replays.error());
  auto statements = OffsetsTable{target, context.group()}.moving(*connection, offsets, deadline);
  if (!statements) return std::unexpected(statements.error());
  for (const auto& [partition, offset] : offsets) {
    if (*has_replays)
      statements->push_back(ReplayedItems{target, context.group()}.forgetting(partition, offset));
  }
  if (const auto moved = connection->transact(*statements, deadline); !moved)
    return std::unexpected(moved.error());
  return {};
}

SinkResult<std::optional<GapList>> read_gaps(const Target& target, const SinkContext& context,
                                             const Partition& partition, Offset first, Offset last,
                                             Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  return GapsTable{target, context.group()}.read(*connection, partition, first, last, deadline);
}

}  // namespace penstock::postgres
