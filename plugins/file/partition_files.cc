#include "file/partition_files.h"

#include <algorithm>

namespace penstock::file {
namespace {

// Bounds the syncs that a stop or a rebalance has to wait for.
constexpr size_t most_open_files_per_partition = 1024;

}  // namespace

PartitionFiles::PartitionFiles(const Layout& layout, Disk& disk, const CheckpointUpdate& claim)
    : layout_(layout),
      disk_(disk),
      staging_(layout, disk, layout.staging_folder(claim.partition)),
      stored_(claim.stored) {
  staging_.create();
  const auto lock = staging_.lock();
  const auto state = staging_.recover();
  if (state) {
    const bool skips = claim.may_skip && state->checkpoint.next < claim.stored.next;
    // The files that this member was publishing before a reload have appeared by now.
    const bool is_own = state->checkpoint.fence == claim.previous_fence &&
                        state->checkpoint.next > claim.stored.next;
    if ((layout.is_exactly_once && !skips) || is_own) stored_ = state->checkpoint;
    stored_.fence = state->checkpoint.fence;
  }
  ++stored_.fence;
  if (layout.is_exactly_once) {
    gaps_origin_ = GapFiles{staging_}.move(state, stored_);
  } else {
    staging_.write({stored_});
  }
  staging_.remove_parts();
  sealed_to_ = staged_to_ = stored_;
}

std::string PartitionFiles::next_part_name() {
  return fmt::format(".{}-{}{}", stored_.fence, ++parts_made_, part_extension);
}

PartitionFiles::Part& PartitionFiles::part_for(const Item& item) {
  const std::string_view folder = layout_.folder_of(item);
  if (const auto found = open_.find(folder); found != open_.end()) return found->second;
  const std::string& header = layout_.format.csv_header;
  return open_[std::string{folder}] = {
             .names = {next_part_name(), layout_.file_name(folder, *item.message)},
             .buffer = header,
             .size = header.size(),
             .compression = layout_.compression};
}

void PartitionFiles::stage(Batch items, const CheckpointUpdate& update) {
  gaps_.insert(gaps_.end(), update.gaps.begin(), update.gaps.end());
  bool is_full = false;
  for (size_t i = 0; i < items.size(); ++i) {
    Part& part = part_for(*items[i]);
    const size_t before = part.buffer.size();
    layout_.format.append(*items[i], part.buffer);
    part.size += part.buffer.size() - before;
    is_full |= part.size >= layout_.roll_size || open_.size() >= most_open_files_per_partition;

    const Message& message = *items[i]->message;
    if (!is_full || (i + 1 < items.size() && items[i + 1]->message == &message)) continue;
    staged_to_ = {stored_.fence, message.offset + 1, LogFingerprint::of(message), update.routing};
    seal();
    is_full = false;
  }
  staged_to_ = update.target();
  if (open_.empty()) seal();
}

void PartitionFiles::seal() {
  for (auto& [folder, part] : std::exchange(open_, {})) sealed_.push_back(std::move(part));
  sealed_to_ = staged_to_;
  const std::span passed{gaps_.begin(),
                         std::ranges::lower_bound(gaps_, sealed_to_.next, {}, &Gap::first)};
  if (passed.empty()) return;
  sealed_.push_back(
      {.names = {next_part_name(), GapFiles{staging_}.name_for(passed, stored_.fence)},
       .buffer = GapFiles::to_text(passed)});
  gaps_.erase(gaps_.begin(), gaps_.begin() + std::ssize(passed));
}

void PartitionFiles::settle(size_t spill_size) {
  if (is_fenced_) return;
  is_fenced_ = !publish() || !std::ranges::all_of(open_, [&](auto& each) {
    return each.second.buffer.size() < spill_size || spill(each.second);
  });
  if (!is_fenced_) return;
  open_.clear();
  sealed_.clear();
}

bool PartitionFiles::spill(Part& part) {
  if (part.buffer.empty()) return true;
  const auto file = disk_.open(staging_.folder() / part.names.from, part.size_on_disk);
  if (!file && !holds_fence(staging_.read())) return false;
  if (!file) report_lost(part);
  std::string compressed;
  if (part.compression != Compression::none)
    append_compressed(compressed, part.buffer, part.compression);
  const std::string& data = compressed.empty() ? part.buffer : compressed;
  file->append(data);
  // Now, since only this descriptor is sure to hear of an error in what it wrote.
  file->sync();
  part.size_on_disk += data.size();
  std::string{}.swap(part.buffer);
  return true;
}

bool PartitionFiles::publish() {
  if (sealed_to_.next == stored_.next) return true;
  if (!std::ranges::all_of(sealed_, [this](Part& part) { return spill(part); })) return false;
  const auto lock = staging_.lock();
  const auto found = staging_.read();
  if (!found || !holds_fence(found)) return false;

  State state{sealed_to_, {}, gaps_origin_};
  for (const Part& part : sealed_) state.renames.push_back(part.names);
  // An earlier try may have got as far as the renames.
  if (found->checkpoint.next == sealed_to_.next) {
    disk_.sync_folder(staging_.folder());
  } else {
    for (const Part& part : sealed_) {
      if (disk_.size(staging_.folder() / part.names.from) != part.size_on_disk) report_lost(part);
    }
    staging_.write(state);
  }
  staging_.finish_renames(state);
  stored_ = sealed_to_;
  sealed_.clear();
  return true;
}

bool PartitionFiles::holds_fence(const std::optional<State>& state) const {
  return state && state->checkpoint.fence == stored_.fence &&
         state->checkpoint.next >= stored_.next;
}

void PartitionFiles::report_lost(const Part& part) const {
  throw DiskError{fmt::format("the unfinished file {} was removed or changed. Its records are not "
                              "committed: keep other "
                              "programs out of .penstock, and start again",
                              (staging_.folder() / part.names.from).string()),
                  true};
}

std::optional<Checkpoint> PartitionFiles::read() const {
  if (!is_fenced_) return stored_;
  const auto state = staging_.read();
  return state ? std::optional{state->checkpoint} : std::nullopt;
}

size_t PartitionFiles::buffered_bytes() const {
  size_t bytes = 0;
  for (const auto& [folder, part] : open_) bytes += part.buffer.size();
  return bytes;
}

}  // namespace penstock::file
