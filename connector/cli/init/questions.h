#pragma once

#include "cli/commands.h"

namespace penstock::cli {

// Fills in what the flags have left open: by asking on a terminal, and elsewhere with defaults.
[[nodiscard]] Result<> complete_answers(InitOptions& answers);

}  // namespace penstock::cli
