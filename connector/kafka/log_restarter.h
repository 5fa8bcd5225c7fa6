#pragma once

#include "kafka/commit_sender.h"
#include "kafka/log_guard.h"

namespace penstock::kafka {

// Takes a member to the beginning of each log that the guard has found replaced.
//
// Kafka drops a deleted topic's commits, and an old position may have been committed since. So
// offset 0 is committed first: whoever reads the partition next starts there, whatever `start_from`
// says. Then the member reads on from there or, with `out_of_range: error`, stops.
//
// Used by the consumer thread. Only kafka/ includes this.
class LogRestarter {
 public:
  LogRestarter(const SourceSettings& settings, LogGuard& guard, CommitSender& commits,
               const FetchMonitor& monitor)
      : stops_(settings.out_of_range == Reset::error),
        guard_(guard),
        commits_(commits),
        monitor_(monitor) {}

  // Fails with the reason why the member must stop.
  Result<> poll(bool may_commit);
  // An empty chunk at offset 0 for each log that is now read from there. The caller owes these to
  // a reader that still takes chunks, or it would go on to commit its old positions.
  Source::Chunks restart();
  void remove(const std::vector<Partition>& partitions);

 private:
  void commit_zeros(const Offsets& zeros);

  const bool stops_;
  LogGuard& guard_;
  CommitSender& commits_;
  const FetchMonitor& monitor_;
  // The replaced logs whose offset 0 is committed.
  std::set<Partition> committed_;
  Result<> failure_;
  bool is_committing_ = false;
  TimePoint next_commit_;
  std::optional<Deadline> stop_by_;
  // The monitor's count at the last restart, and until when a rise is put down to it.
  uint64_t ignored_leaders_ = 0;
  Deadline watches_leaders_until_;
  log::Throttle throttle_;
};

}  // namespace penstock::kafka
