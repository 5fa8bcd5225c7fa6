#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/log.h"
#include "kafka/source.h"

namespace penstock {

// Brings the group's commits up to what is finished. One commit is in flight at a time, so an
// older one cannot overtake a newer. Belongs to the consumer thread.
class Committer {
 public:
  // With `sink_commits`, what is finished is committed already, and only starts are sent.
  Committer(Source& source, Duration interval, bool sink_commits, const Logger& log)
      : source_(source), interval_(interval), sink_commits_(sink_commits), throttle_(log, 3) {}

  // `stored` is empty if the group has no such commit yet; it then goes out at once.
  void track(const Partition& partition, Offset finished, std::optional<Offset> stored);
  void advance(const Partition& partition, Offset finished) {
    partitions_.at(partition).finished = finished;
  }
  void forget(const Partition& partition);
  // Whether some partition's starting position is not stored yet.
  [[nodiscard]] bool lacks_starts() const { return !without_start_.empty(); }

  // Do not wait for the interval.
  void hurry() { is_hurried_ = true; }
  [[nodiscard]] bool is_due(TimePoint now) const;
  // Returns what is stored with no need to ask.
  Offsets send(TimePoint now);
  // Returns what is now stored.
  Offsets on_answer(const Source::Committed& answer, TimePoint now);

  [[nodiscard]] bool is_stored(const Partition& partition) const;
  // When the last commit that cannot succeed was sent.
  [[nodiscard]] TimePoint refused_at() const { return refused_at_; }
  [[nodiscard]] uint64_t failures() const { return failures_; }

 private:
  struct Progress {
    Offset finished = 0;
    std::optional<Offset> stored;
  };

  Source& source_;
  Duration interval_;
  bool sink_commits_;
  std::map<Partition, Progress> partitions_;
  std::set<Partition> without_start_;
  std::optional<Offsets> in_flight_;
  TimePoint sent_at_;
  TimePoint not_before_;
  TimePoint refused_at_;
  bool is_hurried_ = false;
  uint64_t failures_ = 0;
  LogThrottle throttle_;
};

}  // namespace penstock
