#pragma once

#include <deque>

#include "base/findings.h"
#include "pipeline/plan.h"

namespace penstock {

struct CheckedPart {
  // Such as `group` or `sink "db"`.
  std::string name;
  Findings findings;
};

// Tries everything that the plan needs on the live systems, and changes nothing. The caller must
// first call `make_impatient` on the plan.
[[nodiscard]] std::deque<CheckedPart> check_pipeline(const Plan& plan);

}  // namespace penstock
