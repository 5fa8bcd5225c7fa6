#pragma once

#include <memory>
#include <vector>

#include "runtime/engine.h"

namespace penstock {

// A member as it was a moment ago, for other threads to read.
struct Status {
  enum class Phase : uint8_t { starting, running, reloading, stopping };
  struct PartitionStatus {
    Partition partition;
    bool is_paused = false;
  };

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
};

}  // namespace penstock
