#include "staging/staged_partition.h"

#include <algorithm>

namespace penstock {
namespace {

// Bounds the work that a stop or a rebalance has to wait for.
constexpr size_t most_open_files_per_partition = 1024;

}  // namespace

StagedPartition::StagedPartition(const FileFormat& format, size_t roll_size,
                                 std::unique_ptr<PartitionPublisher> publisher)
    : format_(format),
      roll_size_(roll_size),
      publisher_(std::move(publisher)),
      stored_(publisher_->claimed()),
      sealed_to_(stored_),
      staged_to_(stored_) {}

StagedPartition::File& StagedPartition::file_for(const Item& item) {
  const std::string_view group = format_.group_of(item);
  if (const auto found = open_.find(group); found != open_.end()) {
    if (found->second.encoder->takes_more()) return found->second;
    full_.push_back(std::move(found->second));
  }
  return open_[std::string{group}] = {publisher_->create(group, *item.message),
                                      format_.make_encoder()};
}

void StagedPartition::stage(Batch items, const CheckpointUpdate& update) {
  is_changing_ = true;
  gaps_.insert(gaps_.end(), update.gaps.begin(), update.gaps.end());
  bool is_full = false;
  for (size_t i = 0; i < items.size(); ++i) {
    Encoder& encoder = *file_for(*items[i]).encoder;
    encoder.add(*items[i]);
    is_full |= encoder.size() >= roll_size_ || open_files() >= most_open_files_per_partition;

    // A checkpoint cannot lie between the parts of one record.
    const Message& message = *items[i]->message;
    if (!is_full || (i + 1 < items.size() && items[i + 1]->message == &message)) continue;
    staged_to_ = {stored_.fence, message.offset + 1, LogFingerprint::of(message), update.routing};
    seal_open_files();
    is_full = false;
  }
  staged_to_ = update.target();
  if (open_.empty()) seal_open_files();
  is_changing_ = false;
}

void StagedPartition::seal() {
  is_changing_ = true;
  seal_open_files();
  is_changing_ = false;
}

void StagedPartition::seal_open_files() {
  for (File& file : std::exchange(full_, {})) sealed_.push_back(std::move(file));
  for (auto& [group, file] : std::exchange(open_, {})) sealed_.push_back(std::move(file));
  sealed_to_ = staged_to_;
}

SinkResult<> StagedPartition::settle(size_t spill_size, Deadline deadline) {
  if (is_changing_)
    fatal_ = Failure{Verdict::fatal, "internal_error", "an error has interrupted a staged file"};
  if (fatal_) return std::unexpected(*fatal_);
  if (is_fenced_) return {};
  is_changing_ = true;
  SinkResult<> settled = publish(deadline);
  for (auto at = full_.begin(); settled && at != full_.end(); ++at)
    settled = spill(*at, true, deadline);
  for (auto at = open_.begin(); settled && at != open_.end(); ++at) {
    File& file = at->second;
    if (file.is_spill_due(spill_size)) settled = spill(file, false, deadline);
  }
  if (!settled && settled.error().verdict == Verdict::stale) {
    is_fenced_ = true;
    open_.clear();
    full_.clear();
    sealed_.clear();
    settled = {};
  }
  if (!settled && settled.error().verdict == Verdict::fatal) fatal_ = settled.error();
  is_behind_ = !settled;
  is_changing_ = false;
  return settled;
}

SinkResult<> StagedPartition::spill(File& file, bool is_last, Deadline deadline) {
  return file.spill(is_last, [&](uint64_t id, std::string_view bytes) {
    return publisher_->append(id, bytes, deadline);
  });
}

SinkResult<> StagedPartition::publish(Deadline deadline) {
  if (sealed_to_.next == stored_.next) return {};
  std::vector<PartitionPublisher::FileId> files;
  for (File& file : sealed_) {
    if (auto spilled = spill(file, true, deadline); !spilled) return spilled;
    files.push_back(file.id);
  }
  const auto gaps_end = std::ranges::lower_bound(gaps_, sealed_to_.next, {}, &Gap::first);
  if (auto done = publisher_->publish(files, {gaps_.begin(), gaps_end}, sealed_to_, deadline);
      !done)
    return done;
  stored_ = sealed_to_;
  sealed_.clear();
  gaps_.erase(gaps_.begin(), gaps_end);
  return {};
}

SinkResult<std::optional<Checkpoint>> StagedPartition::read(Deadline deadline) {
  if (is_fenced_) return publisher_->read(deadline);
  return stored_;
}

size_t StagedPartition::buffered_bytes() const {
  size_t bytes = 0;
  for (const auto& [group, file] : open_) bytes += file.encoder->buffered_bytes();
  return bytes;
}

}  // namespace penstock
