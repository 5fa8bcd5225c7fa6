#pragma once

#include <memory>

#include "admin/http_server.h"
#include "admin/monitor.h"
#include "cli/commands.h"
#include "runtime/runtime.h"

namespace penstock::cli {

// One run of a pipeline, from connecting to Kafka until it has stopped, with what watches it. It
// knows nothing of the process. The destructor waits for writes in flight and for the brokers.
class Member {
 public:
  struct End {
    ExitStatus status = done;
    Outcome outcome;
  };

  // Called from the thread that runs. Each may be empty.
  struct Hooks {
    std::function<void()> on_connected;
    // Before the last lines of the log.
    std::function<void()> on_stopped;
  };

  // Unless `opens_port`, the plan's `admin` only has the lag measured.
  Member(std::shared_ptr<const Plan> plan, bool opens_port);

  // Call once. Connects, runs, and logs how it ended.
  End run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options, const Hooks& hooks);

  // The rest may be called from any thread, and do not wait.

  // Returns whether the member has begun to read, so that a clean stop must be waited for.
  bool request_stop();
  // Requires a request of prepare_reload(), and one caller at a time. It takes effect once the
  // member runs.
  void request_reload(Reloader::Request request);
  // Logs why, and counts it.
  void refuse_reload(const std::string& reason);

  [[nodiscard]] Status status() const;
  [[nodiscard]] admin::View view() const;

 private:
  Result<> open_port();
  void prepare_snapshots(const Plan& plan);
  End connect_and_run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options,
                      const Hooks& hooks);

  // The first. What a reload cannot change is read from here.
  const std::shared_ptr<const Plan> plan_;
  const bool opens_port_;
  const UnixMillis started_at_ = wall_time();
  std::atomic<uint64_t> refused_reloads_ = 0;
  // Guards the next three.
  mutable std::mutex mutex_;
  std::unique_ptr<Runtime> runtime_;
  bool is_stopping_ = false;
  Reloader::Request early_reload_;
  std::optional<admin::Monitor> monitor_;
  // Made for the first plan that needs it.
  std::optional<admin::LagWatch> lag_snapshots_;
  std::optional<admin::HttpServer> port_;
};

// Checks that the process and the destinations allow a reload from `running` to `next`, which may
// ask Kafka and the sinks.
[[nodiscard]] Result<Reloader::Request> prepare_reload(const Plan& running,
                                                       std::shared_ptr<const Plan> next);

// Logs the port's address.
[[nodiscard]] Result<Descriptor> open_admin_port(const std::string& address, const Logger& log);

}  // namespace penstock::cli
