#pragma once

#include <condition_variable>
#include <future>
#include <memory>

#include "admin/admin_port.h"
#include "admin/notifier.h"
#include "runtime/runtime.h"

namespace penstock::cli {

// Ties a runtime to the process. The first SIGTERM or SIGINT stops it cleanly, or before it runs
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
  void serve_reloads();
  void reload();
  Result<Plan> load_in_time();
  Result<> start_watching();
  [[nodiscard]] Status status() const;

  const std::string file_;
  // The first, from run() on. What a reload cannot change is read from here.
  std::shared_ptr<const Plan> plan_;
  std::atomic<uint64_t> refused_reloads_ = 0;
  // Of the reloads that were given up while their files were read.
  std::vector<std::future<Result<Plan>>> hung_loads_;
  // Guards the next four. The signals' thread takes it, so it is never held for long.
  mutable std::mutex mutex_;
  std::unique_ptr<Runtime> runtime_;
  bool is_stopping_ = false;
  bool owes_reload_ = false;
  std::condition_variable reload_owed_;
  std::optional<admin::Notifier> notifier_;
  std::optional<admin::AdminPort> admin_port_;
  std::optional<admin::LagWatch> lag_snapshots_;
};

}  // namespace penstock::cli
