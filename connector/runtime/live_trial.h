#pragma once

#include "runtime/callers.h"
#include "runtime/reporter.h"
#include "trial/trial.h"

namespace penstock {

// A trial whose look-ups and schema registry are really called.
class LiveTrial {
 public:
  explicit LiveTrial(const Plan& plan)
      : reporter_(plan.log),
        callers_(plan, reporter_),
        trial_(plan, callers_, [this] { return callers_.tick(); }) {}

  Trial* operator->() { return &trial_; }

 private:
  Reporter reporter_;
  Callers callers_;
  Trial trial_;
};

}  // namespace penstock
