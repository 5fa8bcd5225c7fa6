#pragma once

#include <functional>

#include "delivery/call.h"

namespace penstock {

// A service that records wait for, as a pipeline file describes it. Making one asks nothing of it.
struct ServicePlan {
  SinkPolicy policy;
  CachePolicy cache;
  // Called once for each of its `concurrency` threads.
  std::function<Caller()> make_caller;
  // Tries the way there, and changes nothing.
  std::function<Result<>(Deadline)> reach;
};

}  // namespace penstock
