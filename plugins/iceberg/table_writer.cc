#include "iceberg/table_writer.h"

#include <ranges>

#include "iceberg/errors.h"
#include "sink/foreign_checkpoints.h"

namespace penstock::iceberg {
namespace {

std::optional<Checkpoint> checkpoint_of(const std::optional<StoredOffset>& stored) {
  return stored.transform([](const StoredOffset& each) { return each.checkpoint; });
}

}  // namespace

std::string how_to_forget(const Warehouse& warehouse, std::string_view table,
                          const Partition& partition) {
  return fmt::format("stop all members and remove the property {}{} from table {}",
                     property_prefix(warehouse), to_string(partition), table);
}

Checkpoints TableWriter::claim(std::span<const CheckpointUpdate> partitions, Deadline deadline) {
  const bool is_exactly_once = table_.warehouse().target.is_exactly_once;
  std::map<Partition, StoredOffset> claimed;
  std::vector<StoredOffset> earlier;
  std::vector<Partition> names;
  std::ranges::transform(partitions, std::back_inserter(names), &CheckpointUpdate::partition);
  const auto plan_claims = [&] {
    check_not_rolled_back(table_, names);
    Changes changes;
    std::vector<Journal::Entry> gaps;
    earlier.clear();
    for (const CheckpointUpdate& claim : partitions) {
      if (claim.is_released != nullptr && *claim.is_released) throw TableError{Failure::stale()};
      const auto found = read_offset(table_, claim.partition);
      if (found) earlier.push_back(*found);
      std::vector<Gap> skipped;
      claimed[claim.partition] =
          moved_offset(found, claimed_checkpoint(checkpoint_of(found), claim, is_exactly_once),
                       is_exactly_once, skipped);
      write_offset(table_, claim.partition, claimed[claim.partition], changes);
      add_gap_entries(claim.partition, skipped, gaps);
    }
    Journal::of_gaps(table_).add(std::move(gaps), changes, deadline);
    return changes;
  };
  Append{table_, {}}.commit(plan_claims, deadline);
  remove_strays(table_, earlier, deadline);
  Checkpoints checkpoints;
  for (const auto& [partition, stored] : claimed) {
    claims_[partition] = {stored, stored.writer};
    checkpoints[partition] = stored.checkpoint;
  }
  return checkpoints;
}

void TableWriter::join(const std::vector<Partition>& partitions, const Ownerships& owned,
                       Deadline deadline) {
  std::vector<Partition> fresh = partitions;
  std::erase_if(fresh, [this](const Partition& each) { return claims_.contains(each); });
  if (fresh.empty()) return;
  table_.load(deadline);
  check_not_rolled_back(table_, fresh);
  const Warehouse& warehouse = table_.warehouse();
  std::map<Partition, Claim> joined;
  Checkpoints ahead;
  for (const Partition& partition : fresh) {
    Claim& claim = joined[partition] = {read_offset(table_, partition), new_writer()};
    if (!warehouse.target.is_exactly_once || !claim.stored ||
        claim.stored->checkpoint.next <= owned.at(partition).next)
      continue;
    const Checkpoint& checkpoint = ahead[partition] = claim.stored->checkpoint;
    claim.skips_below = checkpoint.next;
    claim.was_rerouted =
        !checkpoint.routing.empty() && checkpoint.routing != owned.at(partition).routing;
  }
  if (!ahead.empty()) {
    const auto foreign = find_foreign_checkpoints(warehouse.context.source, ahead, deadline);
    if (!foreign) throw TableError{cannot_compare_logs(foreign.error())};
    if (!foreign->empty()) {
      const Partition& partition = foreign->front();
      throw TableError{foreign_checkpoint(partition, ahead.at(partition).next,
                                          how_to_forget(warehouse, table_.name(), partition))};
    }
  }
  claims_.merge(joined);
}

bool TableWriter::take(const Message& message) {
  Claim& claim = claims_.at(*message.partition);
  if (message.offset >= claim.skips_below) {
    claim.has_records = true;
    if (message.timestamp >= 0)
      newest_record_ =
          std::max(newest_record_, std::optional{UnixMillis{Duration{message.timestamp}}});
    return true;
  }
  if (!claim.was_rerouted) return false;
  throw_fatal(
      "table {} has passed {} up to offset {} under other steps or another routing, but the group "
      "has not. "
      "Records between may be missing there. Run the earlier pipeline file until the group has "
      "caught up; "
      "to go on all the same, stop all members and run penstock offsets reset with --to +0 --sinks "
      "keep",
      table_.name(), to_string(*message.partition), claim.skips_below);
}

std::string TableWriter::location_for(const Message& first) const {
  return data_location(table_, claims_.at(*first.partition).writer, first);
}

OutputFile& TableWriter::add_file(DataFile file, std::shared_ptr<Spool> spool) {
  return outputs_.emplace_back(table_.storage(), files_.emplace_back(std::move(file)).location,
                               std::move(spool));
}

void TableWriter::finish_files(Deadline deadline) {
  // Credentials that the catalog has handed out may have expired.
  table_.load(deadline, std::chrono::minutes{1});
  or_throw(send_each(
      outputs_.size(), [this](size_t i) { return outputs_[i].has_small_rest(); },
      [&](size_t i) { return guarded([&] { outputs_[i].finish(deadline); }); }));
}

// A fixed table's offsets also pass the records that it does not get, since the next claim compares
// them with the group's.
bool TableWriter::is_moved_by(const Advance& advance) const {
  const auto claim = claims_.find(advance.partition);
  return claim != claims_.end() && advance.to.next > claim->second.skips_below &&
         (claim->second.has_records || !table_.warehouse().target.is_template);
}

void TableWriter::commit(std::span<Advance> advances, const Ownerships& owned, Deadline deadline) {
  const auto concerns_table = std::bind_front(&TableWriter::is_moved_by, this);
  if (is_committed_ || std::ranges::none_of(advances, concerns_table)) return;
  if (!append_) {
    finish_files(deadline);
    append_.emplace(table_, files_, newest_record_);
  }
  try {
    append_->commit([&] { return plan(advances, owned, deadline); }, deadline);
  } catch (const TableError& error) {
    if (error.failure.verdict != Verdict::unavailable) append_->abandon(deadline);
    throw;
  }
  is_committed_ = true;
  std::vector<StoredOffset> earlier;
  for (const Advance& advance : advances | std::views::filter(concerns_table)) {
    Claim& claim = claims_.at(advance.partition);
    const auto stored = read_offset(table_, advance.partition);
    // Otherwise the next commit finds the partition fenced.
    if (!stored || stored->writer != claim.writer) continue;
    if (claim.stored && claim.stored->writer != claim.writer) earlier.push_back(*claim.stored);
    claim.stored = stored;
  }
  remove_strays(table_, earlier, deadline);
}

std::optional<Changes> TableWriter::plan(std::span<Advance> advances, const Ownerships& owned,
                                         Deadline deadline) const {
  const auto held = std::views::keys(claims_);
  check_not_rolled_back(table_, {held.begin(), held.end()});
  Changes changes;
  std::vector<Journal::Entry> gaps;
  for (Advance& advance : advances) {
    if (!is_moved_by(advance)) continue;
    const Claim& claim = claims_.at(advance.partition);
    const auto stored = read_offset(table_, advance.partition);
    // An earlier try has worked, and its snapshot has expired.
    if (stored && stored->writer == claim.writer && stored->checkpoint.next == advance.to.next)
      return std::nullopt;
    if (stored && claim.stored ? stored->is_same_as(*claim.stored) : !stored && !claim.stored) {
      write_offset(table_, advance.partition,
                   advanced(claim, advance, owned.at(advance.partition), gaps), changes);
    } else if (claim.has_records) {
      throw TableError{Failure::stale()};
    } else {
      advance.is_fenced = true;
    }
  }
  if (changes.properties.empty()) return std::nullopt;
  Journal::of_gaps(table_).add(std::move(gaps), changes, deadline);
  return changes;
}

StoredOffset TableWriter::advanced(const Claim& claim, const Advance& advance,
                                   const Ownership& owned,
                                   std::vector<Journal::Entry>& gaps) const {
  const StoredOffset before =
      claim.stored.value_or(StoredOffset{.checkpoint = {.next = owned.origin.offset}});
  StoredOffset after{advance.to, claim.writer,
                     claim.has_records ? table_.metadata().last_sequence + 1 : before.sequence};
  after.checkpoint.fence = before.checkpoint.fence + (before.writer == claim.writer ? 0 : 1);
  if (!table_.warehouse().target.is_exactly_once) return after;
  after.gaps_origin = before.gaps_origin.value_or(owned.origin);
  const Offset from = before.checkpoint.next;
  // Any record for this table that the group has passed since its last commit is a dead letter.
  std::vector<Gap> passed;
  if (from < owned.origin.offset) passed.push_back({from, owned.origin.offset});
  for (const std::vector<Gap>* list : {&owned.gaps, &advance.gaps})
    std::ranges::copy_if(*list, std::back_inserter(passed),
                         [from](const Gap& gap) { return gap.first >= from; });
  add_gap_entries(advance.partition, passed, gaps);
  return after;
}

void TableWriter::clear() {
  for (auto& [partition, claim] : claims_) claim.has_records = false;
  append_.reset();
  outputs_.clear();
  files_.clear();
  newest_record_.reset();
  is_committed_ = false;
}

}  // namespace penstock::iceberg
