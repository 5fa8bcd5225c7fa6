#include "iceberg/offset_admin.h"

#include "iceberg/errors.h"
#include "iceberg/journal.h"
#include "kafka/topic_reader.h"

namespace penstock::iceberg {
namespace {

// Each table gets the whole timeout, since a template may give many.
void for_each_table(Warehouse& warehouse, Deadline deadline,
                    const std::function<void(Table&, Deadline)>& visit) {
  const Target& target = warehouse.target;
  const auto timeout = deadline - Clock::now();
  for (std::string& name : target.is_template
                               ? warehouse.catalog.tables_beside(target.table, deadline)
                               : std::vector{target.table}) {
    if (!name.starts_with(target.table) || !name.ends_with(target.table_end)) continue;
    deadline = Clock::now() + timeout;
    if (target.is_template) {
      // The namespace may have other tables, which Penstock need not be able to write.
      const auto metadata = warehouse.catalog.load(name, deadline);
      const std::string prefix = property_prefix(warehouse);
      if (!metadata || std::ranges::none_of(metadata->properties, [&](const auto& each) {
            return each.first.starts_with(prefix);
          }))
        continue;
    }
    Table table{warehouse, std::move(name)};
    if (table.load(deadline)) visit(table, deadline);
  }
}

void move_offsets_in(Table& table, const Offsets& offsets, Deadline deadline) {
  std::vector<StoredOffset> earlier;
  const auto plan = [&]() -> std::optional<Changes> {
    Changes changes;
    std::vector<Journal::Entry> gaps;
    earlier.clear();
    for (const auto& [partition, offset] : offsets) {
      const auto found = read_offset(table, partition);
      if (!found) continue;
      earlier.push_back(*found);
      // The group's commit takes a template's table forward, so a later reset need not go back.
      const Offset to =
          table.warehouse().target.is_template ? std::min(offset, found->checkpoint.next) : offset;
      std::vector<Gap> skipped;
      StoredOffset moved =
          moved_offset(found, reset_checkpoint(found->checkpoint, to), true, skipped);
      // The operator has accepted the rollback.
      if (is_rolled_back(table, moved.sequence)) moved.sequence = 0;
      write_offset(table, partition, moved, changes);
      add_gap_entries(partition, skipped, gaps);
    }
    if (earlier.empty()) return std::nullopt;
    Journal journal = Journal::of_gaps(table);
    journal.forget_from(offsets, changes, deadline);
    journal.add(std::move(gaps), changes, deadline);
    Journal::of_replays(table).forget_from(offsets, changes, deadline);
    return changes;
  };
  Append{table, {}}.commit(plan, deadline);
  remove_strays(table, earlier, deadline);
}

}  // namespace

Offsets read_offsets(Warehouse& warehouse, const std::vector<Partition>& partitions,
                     Deadline deadline) {
  Offsets offsets;
  for_each_table(warehouse, deadline, [&](const Table& table, Deadline /*deadline*/) {
    for (const Partition& partition : partitions) {
      if (const auto stored = read_offset(table, partition))
        offsets[partition] = std::max(offsets[partition], stored->checkpoint.next);
    }
  });
  if (!warehouse.target.is_template || offsets.empty()) return offsets;
  const auto reader = kafka::TopicReader::open(warehouse.context.source);
  const auto commits =
      reader ? (*reader)->commits(partitions_of(offsets)) : std::unexpected(reader.error());
  if (!commits) throw_outage("{}", commits.error());
  for (const auto& [partition, commit] : *commits)
    offsets[partition] = std::max(offsets[partition], commit);
  return offsets;
}

void move_offsets(Warehouse& warehouse, const Offsets& offsets, Deadline deadline) {
  for_each_table(warehouse, deadline,
                 [&](Table& table, Deadline by) { move_offsets_in(table, offsets, by); });
}

std::optional<GapList> read_gaps(Warehouse& warehouse, const Partition& partition, Offset first,
                                 Offset last, Deadline deadline) {
  Table table{warehouse, warehouse.target.table};
  if (warehouse.target.is_template || !table.load(deadline)) return std::nullopt;
  return read_gaps(table, partition, first, last, deadline);
}

}  // namespace penstock::iceberg
