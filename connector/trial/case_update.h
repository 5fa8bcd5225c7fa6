#pragma once

#include "trial/case_file.h"

namespace penstock {

struct CaseUpdate {
  // One case whose `expect` was rewritten.
  struct Change {
    std::string name;
    config::Where where;
    // The lines of the file that go, and those that replace them.
    std::vector<std::string> removed;
    std::vector<std::string> added;
  };

  // Of the whole file.
  std::string text;
  std::vector<Change> changes;
};

// Rewrites the `expect` of each case in `text` that fails or has none, so that it passes. All other
// text stays as it is. A case that no `expect` would mend is left alone, and so is one whose result
// has a secret. Empty if `problems` has an error.
[[nodiscard]] std::optional<CaseUpdate> update_cases(const std::string& text,
                                                     const std::filesystem::path& file,
                                                     const Plan& plan, config::Problems& problems);

}  // namespace penstock
