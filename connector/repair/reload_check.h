#pragma once

#include "pipeline/plan.h"

namespace penstock {

// Fails if `next` gives an exactly-once sink a new destination whose stored offsets are behind the
// group's commits, which would stop the pipeline. Asks Kafka and that destination, and passes if
// either cannot be reached.
[[nodiscard]] Result<> check_new_destinations(const Plan& running, const Plan& next);

}  // namespace penstock
