#include "staging/shared_writer.h"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "staging/staged_file.h"

namespace penstock {
namespace {

// Of all lanes together. It bounds the work that a stop or a rebalance has to wait for.
constexpr size_t most_shared_files = 1024;

struct LaneFiles {
  // By group.
  std::map<std::string, StagedFile, std::less<>> open;
  // They take no more items.
  std::vector<StagedFile> full;
};

// One partition, from a claim until the next.
struct PartitionProgress {
  [[nodiscard]] bool is_staged() const { return !is_dropped && staged.to.next > stored.next; }

  Checkpoint stored;
  Advance staged;
  bool is_dropped = false;
};

// What the lanes of one sink share. A lane stages under a shared lock on `turn_`, and claims and
// publishes under an exclusive one.
class SharedArea {
 public:
  SharedArea(SharedStaging staging, size_t memory, size_t lanes)
      : staging_(std::move(staging)),
        publisher_(*staging_.publisher),
        memory_per_lane_((memory - staging_.encoding_memory) / lanes),
        lanes_(lanes) {}

  [[nodiscard]] const SharedPublisher& publisher() const { return publisher_; }

  SinkResult<> prepare(Deadline deadline) {
    const std::unique_lock turn{turn_};
    return publisher_.prepare(deadline);
  }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> claims, Deadline deadline) {
    const std::unique_lock turn{turn_};
    // Another lane may have claimed it by now, for a later assignment to this member.
    if (std::ranges::any_of(claims, [](const CheckpointUpdate& each) {
          return each.is_released != nullptr && *each.is_released;
        }))
      return std::unexpected(Failure::stale());
    for (const CheckpointUpdate& claim : claims) {
      const auto found = partitions_.find(claim.partition);
      if (found == partitions_.end()) continue;
      if (found->second.is_staged() && (found->second.staged.has_records || setback_)) drop_all();
      found->second.is_dropped = true;
    }
    auto claimed = publisher_.claim(claims, deadline);
    for (const auto& [partition, stored] : claimed.value_or(Checkpoints{}))
      partitions_[partition] = {stored, {partition, stored}};
    return claimed;
  }

  Checkpoints read(std::span<const CheckpointUpdate> updates) {
    const std::unique_lock turn{turn_};
    Checkpoints found;
    for (const CheckpointUpdate& update : updates) {
      Checkpoint& stored = found[update.partition] = partitions_.at(update.partition).stored;
      if (!is_current(update)) stored.fence = update.stored.fence + 1;
    }
    return found;
  }

  SinkResult<WriteProgress> write(size_t lane, const CheckpointBatch& batch, Deadline deadline) {
    WriteProgress progress;
    std::shared_lock shared_turn{turn_};
    // A failed write comes again, so it must fail before it has staged anything.
    while (has_setback()) {
      shared_turn.unlock();
      progress.has_moved_others = true;
      if (auto done = publish_if([this] { return setback_.has_value(); }, deadline); !done)
        return std::unexpected(std::move(done.error()));
      shared_turn.lock();
    }
    const auto is_due = guarded([&] { return stage(lanes_[lane], batch, progress, deadline); });
    if (!is_due) return std::unexpected(is_due.error());
    if (auto spilled = guarded([&] { return spill(lanes_[lane], deadline); }); !spilled) {
      const std::scoped_lock lock{mutex_};
      note_setback(std::move(spilled.error()));
    }
    shared_turn.unlock();

    if (*is_due || std::ranges::any_of(batch.updates, &CheckpointUpdate::must_flush)) {
      progress.has_moved_others = true;
      // A failure stays as the setback, which the next write reports.
      std::ignore = publish_if([&] { return *is_due || awaits_flush(batch); }, deadline);
    }
    shared_turn.lock();
    const std::scoped_lock lock{mutex_};
    if (setback_ && setback_->verdict == Verdict::fatal) return std::unexpected(*setback_);
    for (const CheckpointUpdate& update : batch.updates) {
      const bool is_own = is_current(update);
      progress.partitions.push_back(
          {is_own ? partitions_.at(update.partition).stored : update.stored,
           setback_.has_value() || !is_own});
    }
    return progress;
  }

 private:
  // After an exception the files may be damaged, so no lane may publish them.
  template <class Step>
  auto guarded(const Step& step) -> decltype(step()) {
    try {
      return step();
    } catch (const std::exception& error) {
      const std::scoped_lock lock{mutex_};
      setback_ = {Verdict::fatal, "internal_error", error.what()};
      return std::unexpected(*setback_);
    }
  }

  [[nodiscard]] bool has_setback() {
    const std::scoped_lock lock{mutex_};
    return setback_.has_value();
  }

  void note_setback(Failure failure) {
    if (!setback_ || setback_->verdict == Verdict::unavailable || failure.verdict == Verdict::fatal)
      setback_ = std::move(failure);
  }

  [[nodiscard]] bool is_current(const CheckpointUpdate& update) const {
    const PartitionProgress& partition = partitions_.at(update.partition);
    return !partition.is_dropped && partition.stored.fence == update.stored.fence;
  }

  // A flush for records that were published with another partition's is done already.
  [[nodiscard]] bool awaits_flush(const CheckpointBatch& batch) const {
    return std::ranges::any_of(batch.updates, [this](const CheckpointUpdate& update) {
      return update.must_flush && is_current(update) &&
             partitions_.at(update.partition).stored.next == update.stored.next;
    });
  }

  // Returns whether the files are large or many enough to be published.
  SinkResult<bool> stage(LaneFiles& files, const CheckpointBatch& batch, WriteProgress& progress,
                         Deadline deadline) {
    const std::scoped_lock lock{mutex_};
    if (!std::ranges::all_of(batch.updates, std::bind_front(&SharedArea::is_current, this)))
      return std::unexpected(Failure::stale());
    const auto admitted = publisher_.admit(batch.batch, deadline);
    if (!admitted) return std::unexpected(admitted.error());
    progress.written.ignored_fields = admitted->ignored_fields;
    bool is_full = false;
    const Partition* partition = nullptr;
    for (const Item* item : admitted->items) {
      // Items come in long runs from one chunk.
      if (std::exchange(partition, item->message->partition) != item->message->partition)
        partitions_.at(*partition).staged.has_records = true;
      Encoder& encoder = encoder_for(*item, files);
      encoder.add(*item);
      is_full |= encoder.size() >= staging_.roll_size;
    }
    for (const CheckpointUpdate& update : batch.updates) {
      Advance& staged = partitions_.at(update.partition).staged;
      if (update.to <= staged.to.next) continue;
      staged.to = update.target();
      staged.gaps.insert(staged.gaps.end(), update.gaps.begin(), update.gaps.end());
    }
    return is_full || file_count_ >= most_shared_files || staging_.spool->size() > largest_spool;
  }

  Encoder& encoder_for(const Item& item, LaneFiles& files) {
    const std::string_view group = publisher_.group_of(item);
    if (const auto found = files.open.find(group); found != files.open.end()) {
      if (found->second.encoder->takes_more()) return *found->second.encoder;
      files.full.push_back(std::move(found->second));
    }
    ++file_count_;
    auto [id, encoder] = publisher_.create(item);
    return *(files.open[std::string{group}] = {id, std::move(encoder)}).encoder;
  }

  // Encoding takes the most time, and is done without the lock.
  SinkResult<> spill(StagedFile& file, bool is_last, Deadline deadline) {
    return file.spill(is_last, [&](uint64_t id, std::string_view bytes) {
      const std::scoped_lock lock{mutex_};
      return publisher_.append(id, bytes, deadline);
    });
  }

  // The largest buffers are spilled first, since each spill costs a sync or a request.
  SinkResult<> spill(LaneFiles& files, Deadline deadline) {
    for (; !files.full.empty(); files.full.pop_back()) {
      if (auto spilled = spill(files.full.back(), true, deadline); !spilled) return spilled;
    }
    for (size_t spill_size = buffer_per_file; spill_size > 0; spill_size /= 2) {
      size_t buffered = 0;
      for (auto& [group, file] : files.open) {
        if (auto spilled =
                file.is_spill_due(spill_size) ? spill(file, false, deadline) : SinkResult<>{};
            !spilled)
          return spilled;
        buffered += file.encoder->buffered_bytes();
      }
      if (buffered <= memory_per_lane_) break;
    }
    return {};
  }

  // It succeeds if it has dropped the files instead.
  template <class IsDue>
  SinkResult<> publish_if(const IsDue& is_due, Deadline deadline) {
    const std::unique_lock turn{turn_};
    if (!is_due()) return {};
    if (!setback_ || setback_->verdict == Verdict::unavailable) {
      auto published = guarded([&] { return publish(deadline); });
      setback_ = published ? std::nullopt : std::optional{std::move(published.error())};
    }
    if (setback_ && setback_->verdict == Verdict::stale) drop_all();
    if (setback_) return std::unexpected(*setback_);
    return {};
  }

  SinkResult<> publish(Deadline deadline) {
    for (LaneFiles& files : lanes_) {
      for (auto& [group, file] : std::exchange(files.open, {}))
        files.full.push_back(std::move(file));
      if (auto spilled = spill(files, deadline); !spilled) return spilled;
    }
    if (advances_.empty()) {
      for (const auto& [partition, progress] : partitions_) {
        if (progress.is_staged()) advances_.push_back(progress.staged);
      }
    }
    if (advances_.empty()) return {};
    if (auto published = publisher_.publish(advances_, deadline); !published) return published;
    for (const Advance& advance : std::exchange(advances_, {})) {
      PartitionProgress& progress = partitions_.at(advance.partition);
      progress = {advance.is_fenced ? progress.stored : advance.to,
                  {advance.partition, advance.to},
                  advance.is_fenced};
    }
    file_count_ = 0;
    return {};
  }

  void drop_all() {
    for (LaneFiles& files : lanes_) files = {};
    for (auto& [partition, progress] : partitions_) progress.is_dropped |= progress.is_staged();
    advances_.clear();
    file_count_ = 0;
    if (setback_ && setback_->verdict != Verdict::fatal) setback_.reset();
    publisher_.discard();
  }

  const SharedStaging staging_;
  SharedPublisher& publisher_;
  const size_t memory_per_lane_;
  std::shared_mutex turn_;
  // Each lane's are its own, unless another has the exclusive turn.
  std::vector<LaneFiles> lanes_;

  // During a shared turn, it guards the publisher and the rest.
  std::mutex mutex_;
  std::map<Partition, PartitionProgress> partitions_;
  // Since the last publish.
  size_t file_count_ = 0;
  // Of a publish that has failed.
  std::vector<Advance> advances_;
  // Why files could not be spilled or published. Nothing is staged until they are, or are dropped.
  std::optional<Failure> setback_;
};

class SharedWriter final : public CheckpointWriter {
 public:
  SharedWriter(std::shared_ptr<SharedArea> area, size_t lane)
      : area_(std::move(area)), lane_(lane) {}

  SinkResult<> prepare(Deadline deadline) override { return area_->prepare(deadline); }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) override {
    return area_->claim(partitions, deadline);
  }

  [[nodiscard]] size_t most_claims() const override { return area_->publisher().most_claims(); }

  SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> partitions,
                               Deadline /*deadline*/) override {
    return area_->read(partitions);
  }

  SinkResult<WriteProgress> write(const CheckpointBatch& batch, Deadline deadline) override {
    return area_->write(lane_, batch, deadline);
  }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return area_->publisher().how_to_forget(partition);
  }

 private:
  std::shared_ptr<SharedArea> area_;
  size_t lane_;
};

}  // namespace

std::vector<std::unique_ptr<CheckpointWriter>> make_shared_writers(SharedStaging staging,
                                                                   size_t memory, size_t lanes) {
  const auto area = std::make_shared<SharedArea>(std::move(staging), memory, lanes);
  std::vector<std::unique_ptr<CheckpointWriter>> writers(lanes);
  for (size_t lane = 0; lane < lanes; ++lane)
    writers[lane] = std::make_unique<SharedWriter>(area, lane);
  return writers;
}

}  // namespace penstock
