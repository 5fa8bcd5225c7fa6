#pragma once

#include <deque>

#include "checks/lag_report.h"
#include "pipeline/plan.h"

namespace penstock {

// Measures one group's lag again and again, from outside the group. Used by one thread at a time.
class LagTracker {
 public:
  explicit LagTracker(const Plan& plan) : plan_(plan) {}

  // Connects if need be. After a failure it may be called again.
  Result<> measure();
  [[nodiscard]] size_t measurements() const { return samples_.size(); }

  // The rest require a measurement.

  // The trend is that of the last ten measurements.
  [[nodiscard]] LagReport report() const;
  [[nodiscard]] const LagSample& latest() const { return samples_.back(); }
  // For how long it has been watching without seeing a commit move.
  [[nodiscard]] Clock::duration time_without_commit() const { return latest().at - moved_at_; }
  [[nodiscard]] kafka::TopicReader& reader() const { return *reader_; }

 private:
  const Plan& plan_;
  std::unique_ptr<kafka::TopicReader> reader_;
  std::deque<LagSample> samples_;
  TimePoint moved_at_;
};

}  // namespace penstock
