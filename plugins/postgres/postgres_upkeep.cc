#include "postgres/postgres_upkeep.h"

#include "postgres/inspection.h"
#include "postgres/lag_table.h"
#include "postgres/offsets_table.h"
#include "postgres/own_table.h"
#include "postgres/postgres_writer.h"
#include "postgres/replayed_items.h"

namespace penstock::postgres {
namespace {

SinkResult<Offsets> read_offsets(const Target& target, const Surroundings& around,
                                 const std::vector<Partition>& partitions, Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  const auto exists = has_table(*connection, target.offsets_table.quoted(), deadline);
  if (!exists) return std::unexpected(exists.error());
  if (!*exists) return {};
  std::vector<Advance> wanted;
  wanted.reserve(partitions.size());
  for (const Partition& partition : partitions) wanted.push_back({partition});
  const auto stored = OffsetsTable{target, around.group()}.read(*connection, wanted, deadline);
  if (!stored) return std::unexpected(stored.error());
  Offsets offsets;
  for (const auto& [partition, checkpoint] : *stored) offsets[partition] = checkpoint.next;
  return offsets;
}

SinkResult<> move_offsets(const Target& target, const Surroundings& around, const Offsets& offsets,
                          Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  const auto has_replays = has_table(*connection, target.replayed_table.quoted(), deadline);
  if (!has_replays) return std::unexpected(has_replays.error());
  auto statements = OffsetsTable{target, around.group()}.moving(*connection, offsets, deadline);
  if (!statements) return std::unexpected(statements.error());
  for (const auto& [partition, offset] : offsets) {
    if (*has_replays)
      statements->push_back(ReplayedItems{target, around.group()}.forgetting(partition, offset));
  }
  if (const auto moved = connection->transact(*statements, deadline); !moved)
    return std::unexpected(moved.error());
  return {};
}

SinkResult<std::optional<GapList>> read_gaps(const Target& target, const Surroundings& around,
                                             const Partition& partition, Offset first, Offset last,
                                             Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(connection.error());
  return GapsTable{target, around.group()}.read(*connection, partition, first, last, deadline);
}

}  // namespace

Upkeep make_upkeep(const Target& target) {
  Upkeep upkeep{
      .inspect = [target](const Surroundings&, Batch sample, Findings& findings,
                          Deadline deadline) { inspect(target, sample, findings, deadline); },
      .write_lag = std::bind_front(write_lag, target)};
  if (!target.is_exactly_once) return upkeep;
  upkeep.read_offsets = std::bind_front(read_offsets, target);
  upkeep.move_offsets = std::bind_front(move_offsets, target);
  upkeep.read_gaps = std::bind_front(read_gaps, target);
  upkeep.make_replay_writer = [target](const Surroundings& around) {
    return make_replay_writer(target, around.group());
  };
  return upkeep;
}

}  // namespace penstock::postgres
