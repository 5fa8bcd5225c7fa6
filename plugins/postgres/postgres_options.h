#pragma once

#include <vector>

#include "config/option.h"
#include "config/problems.h"

namespace penstock::postgres {

[[nodiscard]] std::vector<config::Option> options();

// Reports the keys that do not go together.
void check_combination(const config::Value& settings, config::Problems& problems);

}  // namespace penstock::postgres
