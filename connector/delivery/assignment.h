#pragma once

#include <set>
#include <string>

#include "delivery/history.h"

namespace penstock {

// Where delivery takes a partition up.
struct Assignment {
  Partition partition;
  Offset start = 0;
  // The log had lost the committed offset, and `out_of_range` chose the start.
  bool follows_loss = false;
  // The sinks that a reload has added. An offset that one has stored in the past is moved to the
  // start.
  std::set<std::string> added_sinks;
  // Empty, unless it follows a reload.
  PartitionHistory history;
};

}  // namespace penstock
