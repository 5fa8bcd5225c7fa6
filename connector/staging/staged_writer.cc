#include "staging/staged_writer.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/resources.h"
#include "base/units.h"
#include "staging/staged_partition.h"

namespace penstock {
namespace {

constexpr size_t most_open_files = 8192;

struct PartitionEntry {
  // A lane that takes several takes them in the order of their partitions.
  std::mutex mutex;
  // Null until a claim has worked.
  std::unique_ptr<StagedPartition> staged;
  // Copies for the other lanes, which read them without waiting for the lock.
  std::atomic<size_t> open_files = 0;
  std::atomic<bool> is_behind = false;
};

// What the lanes of one sink share.
class StagingArea {
 public:
  StagingArea(Staging its_staging, size_t its_memory)
      : staging(std::move(its_staging)), memory(its_memory - staging.encoding_memory) {}

  // Entries are never removed, so the references stay valid.
  PartitionEntry& entry(const Partition& partition) {
    const std::scoped_lock lock{mutex_};
    return entries_[partition];
  }

  std::vector<PartitionEntry*> entries() {
    const std::scoped_lock lock{mutex_};
    std::vector<PartitionEntry*> all;
    all.reserve(entries_.size());
    for (auto& [partition, each] : entries_) all.push_back(&each);
    return all;
  }

  const Staging staging;
  const size_t memory;

 private:
  std::mutex mutex_;
  std::map<Partition, PartitionEntry> entries_;
};

size_t open_files_in(std::span<PartitionEntry* const> entries) {
  size_t sum = 0;
  for (const PartitionEntry* entry : entries) sum += entry->open_files;
  return sum;
}

bool seal_unless_behind(StagedPartition& staged) {
  if (!staged.is_behind()) staged.seal();
  return true;
}

// A batch has each partition's items in one run.
std::map<Partition, Batch> runs_of(Batch batch) {
  std::map<Partition, Batch> runs;
  while (!batch.empty()) {
    const Partition& partition = *batch.front()->message->partition;
    const auto end = std::ranges::partition_point(
        batch, [&](const Item* item) { return *item->message->partition == partition; });
    runs[partition] = {batch.begin(), end};
    batch = {end, batch.end()};
  }
  return runs;
}

class StagedWriter final : public CheckpointWriter {
 public:
  explicit StagedWriter(std::shared_ptr<StagingArea> area) : area_(std::move(area)) {}

  SinkResult<> prepare(Deadline deadline) override { return publisher().prepare(deadline); }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) override {
    std::vector<SinkResult<Checkpoint>> results(partitions.size());
    run_side_by_side(partitions.size(), publisher().parallel_claims(),
                     [&](size_t i) { results[i] = claim_one(partitions[i], deadline); });
    Checkpoints claimed;
    for (size_t i = 0; i < partitions.size(); ++i) {
      if (!results[i]) return std::unexpected(std::move(results[i].error()));
      claimed[partitions[i].partition] = *results[i];
    }
    return claimed;
  }

  [[nodiscard]] size_t most_claims() const override { return claims_at_once; }

  SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> partitions,
                               Deadline deadline) override {
    Checkpoints found;
    for (const CheckpointUpdate& each : partitions) {
      PartitionEntry& entry = area_->entry(each.partition);
      const std::scoped_lock lock{entry.mutex};
      if (!entry.staged) return std::unexpected(being_claimed(each.partition));
      const auto stored = entry.staged->read(deadline);
      if (!stored) return std::unexpected(stored.error());
      if (*stored) found[each.partition] = **stored;
    }
    return found;
  }

  SinkResult<WriteProgress> write(const CheckpointBatch& batch, Deadline deadline) override {
    std::map<Partition, PartitionEntry*> by_partition;
    for (const CheckpointUpdate& update : batch.updates)
      by_partition[update.partition] = &area_->entry(update.partition);
    own_.clear();
    std::vector<std::unique_lock<std::mutex>> locks;
    for (const auto& [partition, entry] : by_partition) {
      locks.emplace_back(entry->mutex);
      own_.push_back(entry);
    }
    all_ = area_->entries();
    std::ranges::sort(own_);

    // A failed write comes again, so it must fail before it has staged anything.
    if (auto ready = check(batch, deadline); !ready) return std::unexpected(ready.error());
    auto runs = runs_of(batch.batch);
    for (const CheckpointUpdate& update : batch.updates) {
      PartitionEntry& entry = *by_partition.at(update.partition);
      entry.staged->stage(runs[update.partition], update);
      if (update.must_flush) entry.staged->seal();
      entry.open_files = entry.staged->open_files();
    }
    seal_excess_files();
    if (area_->staging.spool && area_->staging.spool->size() > largest_spool)
      for_each_available(all_, seal_unless_behind);
    const auto settled = settle(deadline);
    if (!settled && settled.error().verdict == Verdict::fatal)
      return std::unexpected(settled.error());
    WriteProgress progress{
        .written = {.ignored_fields = area_->staging.format->take_ignored_fields()}};
    for (const CheckpointUpdate& update : batch.updates) {
      const StagedPartition& staged = *by_partition.at(update.partition)->staged;
      progress.partitions.push_back({staged.stored(), !settled || staged.is_fenced()});
    }
    return progress;
  }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return publisher().how_to_forget(partition);
  }

 private:
  [[nodiscard]] Publisher& publisher() const { return *area_->staging.publisher; }

  SinkResult<Checkpoint> claim_one(const CheckpointUpdate& claim, Deadline deadline) {
    PartitionEntry& entry = area_->entry(claim.partition);
    const std::scoped_lock lock{entry.mutex};
    // Another lane may have claimed it by now, for a later assignment to this member.
    if (claim.is_released != nullptr && *claim.is_released)
      return std::unexpected(Failure::stale());
    entry.staged.reset();
    entry.is_behind = false;
    entry.open_files = 0;
    auto own = publisher().claim(claim, deadline);
    if (!own) return std::unexpected(std::move(own.error()));
    entry.staged = std::make_unique<StagedPartition>(*area_->staging.format,
                                                     area_->staging.roll_size, std::move(*own));
    return entry.staged->stored();
  }

  // Only a write for an earlier assignment of the partition can meet this.
  static Failure being_claimed(const Partition& partition) {
    return Failure::down("stored_offset", to_string(partition) + " is being claimed again");
  }

  // Calls `use` with this write's partitions, and with those that no other lane is using, until it
  // returns false. Waiting for another lane could deadlock, and that lane settles its own.
  template <class Use>
  void for_each_available(std::span<PartitionEntry* const> entries, const Use& use) {
    for (PartitionEntry* entry : entries) {
      std::unique_lock lock{entry->mutex, std::defer_lock};
      if ((!std::ranges::binary_search(own_, entry) && !lock.try_lock()) || !entry->staged)
        continue;
      const bool goes_on = use(*entry->staged);
      entry->open_files = entry->staged->open_files();
      entry->is_behind = entry->staged->is_behind();
      if (!goes_on) return;
    }
  }

  SinkResult<> check(const CheckpointBatch& batch, Deadline deadline) {
    // While any partition cannot be published, the whole sink is down. Otherwise the writes of the
    // other partitions would end each outage, and `retry.outage` would never be reached.
    const auto was_behind = [](const PartitionEntry* entry) { return entry->is_behind.load(); };
    // An exception leaves a partition behind without updating its copy.
    const auto is_behind = [](const PartitionEntry* entry) {
      return entry->staged && entry->staged->is_behind();
    };
    if (std::ranges::any_of(all_, was_behind) || std::ranges::any_of(own_, is_behind)) {
      if (auto settled = settle(deadline); !settled) return settled;
    }
    for (const CheckpointUpdate& update : batch.updates) {
      const auto& staged = area_->entry(update.partition).staged;
      // Another lane may have claimed the partition for a later assignment to this member.
      if (!staged || staged->is_fenced() || staged->stored().fence != update.stored.fence)
        return std::unexpected(Failure::stale());
    }
    return publisher().check(batch.batch);
  }

  void seal_excess_files() {
    if (open_files_in(all_) <= most_open_files) return;
    std::multimap<size_t, PartitionEntry*, std::greater<>> by_files;
    for (PartitionEntry* entry : all_) by_files.emplace(entry->open_files, entry);
    for (const auto& [files, entry] : by_files) {
      if (open_files_in(all_) <= most_open_files) return;
      for_each_available({&entry, 1}, seal_unless_behind);
    }
  }

  // The largest buffers are spilled first, since each spill costs a sync or a request.
  SinkResult<> settle(Deadline deadline) {
    SinkResult<> settled;
    for (size_t spill_size = buffer_per_file; spill_size > 0; spill_size /= 2) {
      size_t buffered = 0;
      for_each_available(all_, [&](StagedPartition& staged) {
        settled = staged.settle(spill_size, deadline);
        buffered += staged.buffered_bytes();
        return settled.has_value();
      });
      if (!settled || buffered <= area_->memory) break;
    }
    return settled;
  }

  std::shared_ptr<StagingArea> area_;
  // Of the current write: the entries that it has locked, sorted by address, and all entries.
  std::vector<PartitionEntry*> own_;
  std::vector<PartitionEntry*> all_;
};

}  // namespace

std::vector<std::unique_ptr<CheckpointWriter>> make_staged_writers(Staging staging, size_t memory,
                                                                   size_t lanes) {
  const auto area = std::make_shared<StagingArea>(std::move(staging), memory);
  std::vector<std::unique_ptr<CheckpointWriter>> writers(lanes);
  for (auto& writer : writers) writer = std::make_unique<StagedWriter>(area);
  return writers;
}

}  // namespace penstock
