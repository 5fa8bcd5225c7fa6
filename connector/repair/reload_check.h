#pragma once

#include "pipeline/plan.h"

namespace penstock {

// Fails if `next` points an exactly-once sink at a place whose stored offsets lie behind the
// group's, which would stop the pipeline. Asks Kafka and that place, and passes if either is away.
[[nodiscard]] Result<> check_new_destinations(const Plan& running, const Plan& next);

}  // namespace penstock
