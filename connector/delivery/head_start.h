#pragma once

#include <set>

#include "record/message.h"

namespace penstock {

// What one sink has of a partition beyond the commit. It outlives a reload, so that a sink that was
// ahead of one that is down is not given those records again.
struct HeadStart {
  [[nodiscard]] bool has(Offset offset) const {
    return offset < until && !lacking.contains(offset);
  }

  Offset until = 0;
  std::set<Offset> lacking;
};

}  // namespace penstock
