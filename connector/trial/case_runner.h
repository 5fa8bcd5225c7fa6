#pragma once

#include <string>
#include <vector>

#include "trial/case_file.h"
#include "trial/trial.h"

namespace penstock {

// Runs one entry of `load_cases`, with its canned answers and scripts that start afresh. Fails with
// the reasons why its result would say nothing, such as a look-up without an answer.
[[nodiscard]] std::expected<TrialResult, std::vector<std::string>> try_case(const TestCase& test,
                                                                            const Plan& plan);

// The same, but returns a line for each thing that is not as the case expects.
[[nodiscard]] std::vector<std::string> run_case(const TestCase& test, const Plan& plan);

}  // namespace penstock
