#pragma once

#include "runtime/live_trial.h"

namespace penstock::cli {

// Takes records through a plan, and prints what becomes of each.
class RecordPrinter {
 public:
  RecordPrinter(const Plan& plan, bool traces, bool as_json)
      : plan_(plan), trial_(plan), traces_(traces), as_json_(as_json) {
    if (traces) trial_->enable_trace();
  }

  // Without the last line break.
  Result<std::string> describe(const std::shared_ptr<const Chunk>& record);
  // Returns false once nobody reads the output any more.
  Result<bool> print(const std::shared_ptr<const Chunk>& record);

 private:
  const Plan& plan_;
  LiveTrial trial_;
  bool traces_;
  bool as_json_;
};

// For a command that would run records through the steps unasked, or without end.
inline constexpr const char* look_up_warning =
    "a look-up that is not a GET might change something; to send it all the same, add "
    "--send-look-ups";

}  // namespace penstock::cli
