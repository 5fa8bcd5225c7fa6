#pragma once

#include "cli/commands.h"
#include "runtime/live_trial.h"

namespace penstock::cli {

// Tells which records `--key` and `--where` choose. It runs none of the pipeline's steps, so a
// record that is not chosen causes no look-up. Must be made, used and destroyed on one thread.
class Selector {
 public:
  // Requires a plan after `make_impatient`. Fails if `--where` does not compile.
  [[nodiscard]] static Result<std::unique_ptr<Selector>> create(const Plan& plan,
                                                                const RecordChoice& choice);
  explicit Selector(const Plan& plan, const RecordChoice& choice);

  [[nodiscard]] bool takes_all() const { return !key_ && !by_condition_; }
  // A record for which `--where` fails is not chosen, and the first such failure is logged.
  Result<bool> matches(const Message& message);

 private:
  // A pipeline of one filter and no sink.
  struct Filter {
    Filter(const Plan& original, const std::string& condition, const std::string& params);

    Plan plan;
    LiveTrial trial{plan};
  };

  Result<bool> passes(Filter& filter, const Message& message);

  std::optional<std::string> key_;
  // For keys that must be decoded before they are compared.
  std::optional<Filter> by_key_;
  std::optional<Filter> by_condition_;
  bool has_warned_ = false;
};

}  // namespace penstock::cli
