#pragma once

#include <deque>

#include "admin/lag_watch.h"

namespace penstock::admin {

struct LagPoint {
  UnixMillis at;
  int64_t records = 0;
  Duration age{0};
};

// All that the admin port knows at one moment.
struct View {
  // Null if the partition has not been surveyed since this member got it.
  [[nodiscard]] const kafka::Lag* lag_of(const Partition& partition) const;

  // Why the process should be restarted. Empty during a sink's outage too, which no restart mends.
  [[nodiscard]] std::string why_unhealthy() const;
  // Why it is not delivering, or else empty.
  [[nodiscard]] std::string why_unready() const;

  Status status;
  UnixMillis started_at;
  // The latest that worked, in the order of the partitions.
  LagReading reading;
  // The oldest first.
  std::deque<LagPoint> history;
};

}  // namespace penstock::admin
