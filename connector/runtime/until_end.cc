#include "runtime/until_end.h"

namespace penstock {

void UntilEnd::tick(const Offsets& processed, bool shares_files, bool is_revoking, TimePoint now) {
  using namespace std::chrono_literals;
  for (const auto& [partition, offset] : processed) ends_.note_position(partition, offset);
  if (on_progress_) on_progress_(ends_.progress());

  const auto unfinished = ends_.unfinished();
  const bool is_own_part_done = std::ranges::all_of(unfinished, [&](const Partition& partition) {
    return !processed.contains(partition) || ends_.would_finish(partition, processed.at(partition));
  });
  if (is_own_part_done || !shares_files) assigned_.flush_at(ends_.unfinished_ends());
  if (!is_own_part_done) return;
  committer_.hurry();
  if (now < next_group_query_ || is_revoking) return;
  // The first query is left out, since it would delay the member's first join.
  if (std::exchange(next_group_query_, now + 500ms) == TimePoint{}) return;
  if (const auto commits = source_.group_commits(unfinished, now + 1s))
    ends_.note_commits(*commits);
}

}  // namespace penstock
