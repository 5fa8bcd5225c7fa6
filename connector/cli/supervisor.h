#pragma once

#include <memory>

#include "runtime/runtime.h"

namespace penstock::cli {

// Ties a runtime to the process. The first SIGTERM or SIGINT stops it cleanly and the second ends
// the process at once; so does a stop that outlasts `limits.shutdown`.
//
// Make it before any thread. It never ends: the process leaves through exit_now().
class Supervisor {
 public:
  explicit Supervisor(const Plan& plan);

  // Connects, runs and logs how it ended. Returns the exit status.
  int run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options, Totals& totals);

  // From any thread.
  void request_stop();

 private:
  [[noreturn]] void watch_signals();

  const Plan& plan_;
  std::mutex mutex_;
  std::unique_ptr<Runtime> runtime_;
  bool stop_requested_ = false;
};

// Leaves without destructors, which would wait for a hung sink or a dead broker.
[[noreturn]] void exit_now(int status);

}  // namespace penstock::cli
