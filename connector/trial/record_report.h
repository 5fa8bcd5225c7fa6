#pragma once

#include "trial/trial.h"

// What became of one record in a trial, for people and as JSON. Both are free of the plan's
// secrets.
namespace penstock {

// Several lines, without the last line break. `with_trace` requires a trial that traces, and adds
// the input, each step's changes and each sink's columns.
[[nodiscard]] std::string describe_record(const Plan& plan, const Message& message,
                                          const TrialResult& result, bool with_trace);

// One line.
[[nodiscard]] std::string record_to_json(const Plan& plan, const Message& message,
                                         const TrialResult& result, bool with_trace);

}  // namespace penstock
