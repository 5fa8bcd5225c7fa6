#pragma once

#include "kafka/commit_sender.h"
#include "kafka/log_guard.h"
#include "kafka/positions.h"

namespace penstock::kafka {

// Takes a member to the beginning of each log that the guard has found replaced.
//
// Kafka drops a deleted topic's commits, and an old position may have been committed since. So
// the beginning is committed first: whoever reads the partition next starts there, whatever
// `start_from` says. Then the member reads on from there or, with `out_of_range: error`, stops.
//
// Used by the consumer thread. Only kafka/ includes this.
class LogRestarter {
 public:
  LogRestarter(Positions positions, LogGuard& guard, CommitSender& commits,
               const FetchMonitor& monitor)
      : stops_(positions.settings().out_of_range == Reset::error),
        positions_(positions),
        guard_(guard),
        commits_(commits),
        monitor_(monitor) {}

  // Fails with the reason why the member must stop.
  Result<> poll(bool may_commit);
  // The first offset of a replaced log, once it is known.
  [[nodiscard]] std::optional<Offset> beginning(const Partition& partition) const;
  // Restarts the logs whose beginning is committed, and returns an empty chunk at each beginning.
  // Call only while the reader still takes chunks: without these, it would go on to commit its old
  // offsets.
  Source::Chunks restart();
  void remove(const std::vector<Partition>& partitions);

 private:
  void commit_beginnings(const std::vector<Partition>& partitions);

  const bool stops_;
  Positions positions_;
  LogGuard& guard_;
  CommitSender& commits_;
  const FetchMonitor& monitor_;
  Offsets beginnings_;
  // The replaced logs whose beginning is committed.
  std::set<Partition> committed_;
  Result<> failure_;
  bool is_committing_ = false;
  TimePoint next_commit_;
  std::optional<Deadline> stop_by_;
  // The monitor's count at the last restart, and until when a rise is blamed on that restart.
  uint64_t ignored_leaders_ = 0;
  Deadline watches_leaders_until_;
  LogThrottle throttle_{positions_.settings().log};
};

}  // namespace penstock::kafka
