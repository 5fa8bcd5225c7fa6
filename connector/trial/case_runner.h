#pragma once

#include <string>
#include <vector>

#include "trial/case_file.h"

namespace penstock {

// Runs one entry of `load_cases`, with its canned answers and scripts that start afresh. Returns
// a line for each thing that is not as the case expects.
[[nodiscard]] std::vector<std::string> run_case(const TestCase& test, const Plan& plan);

}  // namespace penstock
