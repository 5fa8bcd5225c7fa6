#pragma once

#include <optional>
#include <vector>

#include "runtime/assigned_partitions.h"
#include "runtime/committer.h"

namespace penstock {

// Gives partitions up, on a revoke or a stop: drains them to their drain offsets, then commits and
// waits for the answer, all within a time limit. It never blocks, so the consumer thread goes on.
class Handover {
 public:
  Handover(std::vector<Partition> partitions, Delivery::Leaving why, Duration limit,
           AssignedPartitions& assigned_partitions, Committer& committer);

  // Empty until it is over. An error says why records may repeat.
  std::optional<Result<>> advance(TimePoint now);

  [[nodiscard]] const std::vector<Partition>& partitions() const { return partitions_; }
  [[nodiscard]] Deadline deadline() const { return deadline_; }

 private:
  std::vector<Partition> partitions_;
  Duration limit_;
  AssignedPartitions& assigned_;
  Committer& committer_;
  Deadline deadline_;
  std::optional<TimePoint> released_at_;
  bool is_drained_ = false;
  bool is_cut_short_ = false;
};

}  // namespace penstock
