#pragma once

#include <memory>
#include <vector>

#include "runtime/engine.h"

namespace penstock {

// From so many dead letters in a row on, reports call a pipeline "rejecting".
inline constexpr size_t fewest_rejections_in_a_row = 10;

// A member as it was a moment ago, for other threads to read.
struct Status {
  // The last two are for a pipeline that has ended in a process that goes on.
  enum class Phase : uint8_t { starting, running, reloading, stopping, restarting, stopped };
  struct PartitionStatus {
    Partition partition;
    bool is_paused = false;
  };

  [[nodiscard]] bool has_ended() const { return phase >= Phase::restarting; }

  std::shared_ptr<const Plan> plan;
  // The consumer thread was alive then.
  TimePoint taken_at = Clock::now();
  // See `Workers::overdue`.
  Duration worker_overdue{0};
  // It is starting until the group has let it in.
  Phase phase = Phase::starting;
  std::vector<PartitionStatus> partitions;
  Outages outages;
  // Of the records between Kafka's client and the sinks.
  size_t buffered_bytes = 0;
  Totals totals;
  // See `Delivery::rejected_in_a_row`.
  size_t rejected_in_a_row = 0;
  // When the totals began.
  UnixMillis started_at;
  // Why it has ended, if it has failed.
  std::string failure;
  uint64_t restarts = 0;
};

}  // namespace penstock
