#pragma once

#include "kafka/source.h"

namespace penstock {

// For `--until-end`: the ends of the logs as they were at the start, and how far the group is.
class EndOffsets {
 public:
  // In offsets, over the partitions whose positions have been noted.
  struct Progress {
    uint64_t done = 0;
    uint64_t total = 0;
  };

  // Asks the brokers.
  static Result<EndOffsets> fetch(Source& source);

  // The group has stored these, by this member or another.
  void note_commits(const Offsets& commits);
  // Whether committing `offset` would finish the partition.
  [[nodiscard]] bool would_finish(const Partition& partition, Offset offset) const;
  [[nodiscard]] std::vector<Partition> unfinished() const;
  [[nodiscard]] Offsets unfinished_ends() const;
  [[nodiscard]] bool are_reached() const { return unfinished_.empty(); }

  void note_position(const Partition& partition, Offset position);
  [[nodiscard]] Progress progress() const;

 private:
  struct Range {
    Offset end = 0;
    // A commit beyond the end is out of range, and proves nothing.
    std::optional<Offset> stale_commit;
    // The first position seen, and the latest.
    std::optional<Offset> start;
    Offset position = 0;
  };

  std::map<Partition, Range> unfinished_;
  int64_t finished_length_ = 0;
};

}  // namespace penstock
