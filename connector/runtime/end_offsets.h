#pragma once

#include <string>

#include "kafka/source.h"

namespace penstock {

// For `--until-end`: the ends of the logs as they were at the start, and how far the group is.
class EndOffsets {
 public:
  // Asks the brokers.
  static Result<EndOffsets> fetch(Source& source);

  // The group has stored these, by this member or another.
  void note_commits(const Offsets& commits);
  // Whether committing `offset` would bring the partition over the line.
  [[nodiscard]] bool would_finish(const Partition& partition, Offset offset) const;
  [[nodiscard]] std::vector<Partition> unfinished() const;
  [[nodiscard]] Offsets unfinished_ends() const;
  [[nodiscard]] bool are_reached() const { return unfinished_.empty(); }

  // A bar for the partitions whose positions have been noted.
  void note_position(const Partition& partition, Offset position);
  [[nodiscard]] std::string progress() const;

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
