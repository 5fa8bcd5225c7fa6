#pragma once

#include "trial/trace.h"

namespace penstock {

// One place in a record that a step has changed.
struct FieldChange {
  std::string part;
  std::string path;
  // JSON. Empty where the record lacks the place.
  std::string before;
  std::string after;
};

// What the step of that entry has changed, in up to a thousand places. A part of a split is
// compared with the record that it came from.
[[nodiscard]] std::vector<FieldChange> changes_of_step(const Trace& trace, size_t entry);

}  // namespace penstock
