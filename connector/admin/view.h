#pragma once

#include <deque>

#include "admin/lag_watch.h"

namespace penstock::admin {

struct LagPoint {
  UnixMillis at;
  int64_t records = 0;
  Duration age{0};
};

// All that the admin port knows of one pipeline at one moment.
struct View {
  // The worst first.
  enum class Condition : uint8_t {
    stopped,
    stuck,
    restarting,
    rejecting,
    outage,
    starting,
    stopping,
    reloading,
    running
  };

  // Null if the lag has not been measured since the partition was assigned to this member.
  [[nodiscard]] const kafka::Lag* lag_of(const Partition& partition) const;

  // Why the process should be restarted, or empty. A restart does not fix a sink's outage.
  [[nodiscard]] std::string why_unhealthy() const;
  // Why the member is not delivering, or empty.
  [[nodiscard]] std::string why_unready() const;
  // The same, or else why the pipeline's records become dead letters.
  [[nodiscard]] std::string problem() const;
  [[nodiscard]] Condition condition() const;
  // Of its page on a port that serves many pipelines. It ends in a slash.
  [[nodiscard]] std::string relative_url() const;

  Status status;
  // The latest successful measurement, sorted by partition.
  LagReading reading;
  // The oldest first.
  std::deque<LagPoint> history;
};

}  // namespace penstock::admin
