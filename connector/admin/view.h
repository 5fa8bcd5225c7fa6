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
  // Null if the lag has not been measured since the partition was assigned to this member.
  [[nodiscard]] const kafka::Lag* lag_of(const Partition& partition) const;

  // Why the process should be restarted, or empty. A restart does not fix a sink's outage.
  [[nodiscard]] std::string why_unhealthy() const;
  // Why the member is not delivering, or empty.
  [[nodiscard]] std::string why_unready() const;

  Status status;
  UnixMillis started_at;
  // The latest successful measurement, sorted by partition.
  LagReading reading;
  // The oldest first.
  std::deque<LagPoint> history;
};

}  // namespace penstock::admin
