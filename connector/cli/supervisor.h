#pragma once

#include <memory>

#include "admin/admin_port.h"
#include "admin/notifier.h"
#include "cli/process.h"
#include "runtime/runtime.h"

namespace penstock::cli {

// Ties a runtime to the process. The first SIGTERM or SIGINT stops it cleanly and the second ends
// the process at once; so does a stop that outlasts `limits.shutdown`. SIGHUP reloads.
//
// Make it before any thread. It never ends: the process leaves through exit_now().
class Supervisor {
 public:
  // `file` is what SIGHUP reads, or empty if there is nothing to reload.
  Supervisor(std::shared_ptr<const Plan> plan, std::string file);

  // Connects, runs and logs how it ended. Returns the exit status.
  int run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options, Totals& totals);

  // From any thread.
  void request_stop();

 private:
  void on_signal(int signal);
  void reload();
  Result<> start_watching();
  [[nodiscard]] Status status() const;

  // The first. What a reload cannot change is read from here.
  const std::shared_ptr<const Plan> plan_;
  const std::string file_;
  std::atomic<uint64_t> refused_reloads_ = 0;
  // Guards the next four.
  mutable std::mutex mutex_;
  std::unique_ptr<Runtime> runtime_;
  bool stop_requested_ = false;
  bool is_signalled_ = false;
  bool owes_reload_ = false;
  std::optional<admin::Notifier> notifier_;
  std::optional<admin::AdminPort> admin_port_;
  std::optional<admin::LagWatch> lag_snapshots_;
};

}  // namespace penstock::cli
