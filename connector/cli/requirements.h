#pragma once

#include "pipeline/plan.h"

// What a plan needs of the process. Each error names the limit and the remedy.
namespace penstock::cli {

// Whether there are descriptors enough, and a standard output if a sink writes to it.
[[nodiscard]] Result<> check_requirements(const Plan& plan);

// The same, and whether the plan's threads can be started beside those that run already.
[[nodiscard]] Result<> check_reload_requirements(const Plan& plan);

// For pipelines in one process: whether there are descriptors enough for all, and threads for those
// that are yet to start.
[[nodiscard]] Result<> check_shared_requirements(std::span<const Plan* const> all,
                                                 std::span<const Plan* const> starting);

}  // namespace penstock::cli
