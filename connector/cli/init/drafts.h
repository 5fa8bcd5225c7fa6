#pragma once

#include "cli/commands.h"
#include "trial/trial.h"

// The texts that `init` writes.
namespace penstock::cli {

// The variable that stands in the file for a URL with a secret, or empty if it needs none.
[[nodiscard]] std::string url_variable(const InitOptions& answers);

// What the sample has shown.
struct Guesses {
  std::string format = "bytes";
  // A field that looks like the records' id, or empty.
  std::string id_field;
};

[[nodiscard]] std::string draft_source(const InitOptions& answers, const std::string& format);
[[nodiscard]] std::string draft_pipeline(const InitOptions& answers, const Guesses& guesses);

// One entry under `tests`, which expects what has become of the record. `value` is its bytes.
[[nodiscard]] std::string draft_case(const Message& message, std::string_view value,
                                     const TrialResult& result);

}  // namespace penstock::cli
