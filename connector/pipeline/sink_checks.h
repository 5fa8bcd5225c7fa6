#pragma once

#include "config/problems.h"
#include "pipeline/plan.h"

namespace penstock {

// Reports the settings of the file that its sinks cannot work with.
void check_sinks(const Plan& plan, const config::Value& file, config::Problems& problems);

}  // namespace penstock
