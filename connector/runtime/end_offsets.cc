#include "runtime/end_offsets.h"

#include <algorithm>

namespace penstock {

Result<EndOffsets> EndOffsets::fetch(Source& source) {
  const auto ends = source.log_ends();
  if (!ends) return std::unexpected(ends.error());
  EndOffsets target;
  for (const auto& [partition, end] : *ends) target.unfinished_[partition] = {.end = end};
  const auto commits =
      source.group_commits(target.unfinished(), Clock::now() + std::chrono::seconds{10});
  if (!commits) return std::unexpected(commits.error());
  // Other members may have passed the first ends since, but not ends that are read after.
  const auto later_ends = source.log_ends();
  if (!later_ends) return std::unexpected(later_ends.error());
  for (const auto& [partition, commit] : *commits) {
    if (commit > later_ends->at(partition)) target.unfinished_.at(partition).stale_commit = commit;
  }
  target.note_commits(*commits);
  return target;
}

bool EndOffsets::would_finish(const Partition& partition, Offset offset) const {
  const auto found = unfinished_.find(partition);
  return found != unfinished_.end() && offset >= found->second.end &&
         offset != found->second.stale_commit;
}

void EndOffsets::note_commits(const Offsets& commits) {
  for (const auto& [partition, commit] : commits) {
    if (!would_finish(partition, commit)) continue;
    const Range range = unfinished_.extract(partition).mapped();
    finished_length_ += std::max<int64_t>(range.end - range.start.value_or(range.end), 0);
  }
}

std::vector<Partition> EndOffsets::unfinished() const { return partitions_of(unfinished_ends()); }

Offsets EndOffsets::unfinished_ends() const {
  Offsets ends;
  for (const auto& [partition, range] : unfinished_)
    ends.emplace_hint(ends.end(), partition, range.end);
  return ends;
}

void EndOffsets::note_position(const Partition& partition, Offset position) {
  const auto found = unfinished_.find(partition);
  if (found == unfinished_.end()) return;
  Range& range = found->second;
  range.position = std::min(position, range.end);
  range.start = std::min(range.start.value_or(range.position), range.position);
}

EndOffsets::Progress EndOffsets::progress() const {
  int64_t done = finished_length_;
  int64_t length = finished_length_;
  for (const auto& [partition, range] : unfinished_) {
    if (!range.start) continue;
    done += range.position - *range.start;
    length += range.end - *range.start;
  }
  return {static_cast<uint64_t>(done), static_cast<uint64_t>(length)};
}

}  // namespace penstock
