#pragma once

#include <functional>

#include "runtime/assigned_partitions.h"
#include "runtime/committer.h"
#include "runtime/end_offsets.h"

namespace penstock {

// For `--until-end`: finds out when the whole group has committed the ends that the logs had at the
// start, and hurries this member's last flushes and commits. Belongs to the consumer thread.
class UntilEnd {
 public:
  using OnProgress = std::function<void(EndOffsets::Progress)>;

  // `on_progress` may be empty.
  UntilEnd(EndOffsets ends, Source& source, AssignedPartitions& assigned, Committer& committer,
           OnProgress on_progress)
      : ends_(std::move(ends)),
        source_(source),
        assigned_(assigned),
        committer_(committer),
        on_progress_(std::move(on_progress)) {}

  void note_commits(const Offsets& stored) { ends_.note_commits(stored); }
  // Call a few times a second. Once this member's partitions are finished, it asks the group about
  // the others, which may take a second. It does not ask while a revoke is being drained.
  // With `shares_files`, all partitions are flushed together, since each flush publishes every
  // file.
  void tick(const Offsets& processed, bool shares_files, bool is_revoking, TimePoint now);

  [[nodiscard]] bool is_done() const { return ends_.are_reached(); }

 private:
  EndOffsets ends_;
  Source& source_;
  AssignedPartitions& assigned_;
  Committer& committer_;
  OnProgress on_progress_;
  TimePoint next_group_query_;
};

}  // namespace penstock
