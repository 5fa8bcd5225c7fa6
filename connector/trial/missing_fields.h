#pragma once

#include "trial/trial.h"

// Explains, from a trace, why a column is nil or a step found nothing to work on.
namespace penstock {

// What one setting found in one record.
struct FieldUse {
  config::Where where;
  // The column's name, or the step's path.
  std::string name;
  // Empty if it found a value. Otherwise as in `value.totl is missing; did you mean "total"?`.
  std::string why_missing;
};

// For each path that the step of that entry reads, as far as its settings tell.
[[nodiscard]] std::vector<FieldUse> fields_of_step(const Trace& trace, size_t entry);

// For each column that has an expression of its own.
[[nodiscard]] std::vector<FieldUse> fields_of_output(const Trace& trace, const Plan& plan,
                                                     const SinkOutput& output);

}  // namespace penstock
