#pragma once

#include <set>
#include <string>
#include <vector>

#include "sink/sink_draft.h"

namespace penstock::postgres {

// How a sample's fields go to a table's columns, for `init`.
struct ColumnMapping {
  // Requires that the table's columns are in `guesses`, if it exists.
  [[nodiscard]] static ColumnMapping of(const SampleGuesses& guesses);

  bool needs_snake_case = false;
  // The columns that a nested field fills, each with that field's path.
  std::vector<std::pair<std::string, std::string>> nested;
  // The columns that no field fills.
  std::vector<ExistingColumn> unfilled;
  // The fields that hold arrays of objects.
  std::set<std::string> arrays;
};

}  // namespace penstock::postgres
