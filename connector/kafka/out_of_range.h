#pragma once

#include "kafka/log_guard.h"
#include "kafka/subscriber.h"

namespace penstock::kafka {

// Acts when a broker has called a member's position out of range. A leader that wakes from a freeze
// says that of a good position until it hears of its successor. So `out_of_range` applies only once
// the guard has checked the log. If the log holds the position, the member reads on from there.
//
// Used by the consumer thread. Only kafka/ includes this.
class OutOfRange {
 public:
  OutOfRange(Client& client, const SourceSettings& settings, LogGuard& guard)
      : client_(client), settings_(settings), guard_(guard) {}

  // Call between the guard's poll() and its read(). Returns how many resets of the library stand.
  // Fails with the reason why the member must stop.
  Result<uint64_t> poll();
  // With `out_of_range: error`, the library fetches a refused partition again only after a new
  // assignment. Call while no rebalance is under way.
  Result<> rejoin_if_due(Subscriber& subscriber);
  void remove(const std::vector<Partition>& partitions);

 private:
  // The refusals of one position, which outlast assignments.
  struct Streak {
    Offset position = 0;
    TimePoint first;
    TimePoint last;
    size_t count = 0;
  };

  bool has_lasted(const LogGuard::Refusal& refusal, TimePoint now);

  Client& client_;
  const SourceSettings& settings_;
  LogGuard& guard_;
  std::map<Partition, Streak> streaks_;
  std::optional<TimePoint> rejoin_at_;
  // Why the member must stop, once the guard has ruled out a recreated topic.
  std::optional<LogGuard::Refusal> final_;
  LogThrottle throttle_{settings_.log};
};

}  // namespace penstock::kafka
