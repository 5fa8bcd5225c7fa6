#pragma once

#include "cli/commands.h"
#include "cli/init/guesses.h"
#include "trial/trial.h"

// The texts that `init` writes.
namespace penstock::cli {

[[nodiscard]] std::string draft_source(const InitOptions& answers, const FormatGuesses& formats);
[[nodiscard]] std::string draft_pipeline(const InitOptions& answers, const FormatGuesses& formats,
                                         const SinkDraft& sink, const SampleGuesses& guesses);

// One entry under `tests`, which expects what has become of the record. `value` is its bytes.
[[nodiscard]] std::string draft_case(const Message& message, std::string_view value,
                                     const TrialResult& result);

}  // namespace penstock::cli
