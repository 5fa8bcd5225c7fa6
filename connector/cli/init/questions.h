#pragma once

#include "cli/commands.h"

namespace penstock::cli {

// The names of the types of sink that `init` offers. The first is the default.
[[nodiscard]] std::vector<std::string> sinks_for_init();

// Asks on a terminal for what the flags have left out, or else takes the defaults. Returns the part
// of `init` that belongs to the chosen sink.
[[nodiscard]] Result<const SinkDraft*> complete_answers(InitOptions& answers);

}  // namespace penstock::cli
