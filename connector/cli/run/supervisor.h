#pragma once

#include <condition_variable>
#include <memory>

#include "admin/notifier.h"
#include "cli/run/member.h"
#include "cli/run/plan_loader.h"

namespace penstock::cli {

// Ties one pipeline to the process. The first SIGTERM or SIGINT stops it cleanly, or before it runs
// ends the process with status 0. SIGHUP reloads, on a thread that no stop waits for.
class Supervisor {
 public:
  // Call it first, since it takes over the signals. It is never destroyed: the process leaves
  // through exit_now(). `file` is what SIGHUP reads, or empty if there is nothing to reload.
  static Supervisor& start(std::string file);

  // Connects, runs and logs how it ended. Returns the exit status.
  int run(std::shared_ptr<const Plan> plan, std::unique_ptr<DeadLetterWriter> letters,
          RunOptions options, Totals& totals);

  // From any thread.
  void request_stop();

 private:
  explicit Supervisor(std::string file) : file_(std::move(file)) {}

  void on_stop_signal(const char* name);
  void on_reload_signal();
  void on_connected();
  void serve_reloads();
  Result<Reloader::Request> read_again(PlanLoader& loader);

  const std::string file_;
  // The first, from run() on. What a reload cannot change is read from here.
  std::shared_ptr<const Plan> plan_;
  // Guards the next five. The signals' thread takes it, so it is never held for long.
  std::mutex mutex_;
  std::unique_ptr<Member> member_;
  bool is_connected_ = false;
  bool is_stopping_ = false;
  bool owes_reload_ = false;
  std::condition_variable reload_owed_;
  std::optional<admin::Notifier> notifier_;
};

}  // namespace penstock::cli
