#pragma once

#include "trial/case_file.h"
#include "trial/trial.h"

namespace penstock {

// The `expect` of a test case as YAML, to follow that key's colon.
struct ExpectationText {
  // With a line for each record, not indented.
  std::vector<std::string> block;
  // The same on one line, in braces.
  std::string flow;
};

// What a case must expect in order to pass with that result. It is about the same sinks and the
// same parts of their addresses as `old`, unless that names none. With `is_json`, the flow form is
// JSON.
[[nodiscard]] ExpectationText expectation_of(const TrialResult& result, const CaseExpectation& old,
                                             const Plan& plan, bool is_json);

}  // namespace penstock
