#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/wakeup.h"
#include "runtime/handover.h"
#include "runtime/reloader.h"
#include "runtime/until_end.h"

namespace penstock {

struct RunOptions {
  bool until_end = false;
  // All are called from the thread that runs, and may be empty.
  UntilEnd::OnProgress on_progress;
  std::function<void()> on_stopping;
  std::function<void(const Offsets&)> on_committed;
};

struct Outcome {
  // Each says why the pipeline stopped by itself, or why its stop was not clean.
  std::vector<std::string> failures;
  Totals totals;
  // A restart would only dead-letter as many records again.
  bool has_reached_stop_after = false;
};

// Runs a plan. The calling thread owns the source and never waits for a sink, so a slow sink
// cannot cost the member its partitions.
//
// The destructor waits for writes in flight, which a hung sink can hold until its timeout. A
// program that must not wait exits without it.
class Runtime {
 public:
  // `letters` is null if dead letters are off. It logs to the plan's logger.
  Runtime(std::shared_ptr<const Plan> plan, std::unique_ptr<Source> source,
          std::unique_ptr<DeadLetterWriter> letters, RunOptions options);

  // Call once. Returns within `limits.shutdown` of a stop.
  Outcome run();

  // The rest may be called from any thread.
  void request_stop();

  // Finishes what is begun, and goes on with the new plan without leaving the group; or logs why
  // it cannot, and goes on with the old one. Requires a plan with no change that needs a restart.
  // It replaces one that is still waiting.
  void request_reload(std::shared_ptr<const Plan> plan, std::unique_ptr<DeadLetterWriter> letters);

  // At most half a second old while the consumer thread is well.
  [[nodiscard]] Status status() const;

 private:
  [[nodiscard]] const Plan& plan() const { return *engine_->plan(); }
  std::unique_ptr<Engine> make_engine(Reloader::Request with);

  void on_event(const Source::Assigned& assigned);
  void on_event(const Source::Revoked& revoked);
  void on_event(const Source::Committed& committed);
  void on_event(const Source::Failed& failed) { halt(failed.reason); }

  // From any thread.
  void halt(std::string reason);
  void stop_if_due();
  // Returns true once the stop is over.
  bool advance_handovers(TimePoint now);
  void advance_reload(TimePoint now);
  void end_rebalance();
  [[nodiscard]] Duration tick_interval() const;
  void note_activity(TimePoint now);
  void tick(TimePoint now);
  void publish(TimePoint now);
  void commit_if_due(TimePoint now);
  void note_commits(const Offsets& stored);
  bool read();
  void check_fenced();
  void log_progress(TimePoint now);
  Totals totals();
  Outcome outcome();

  const Logger log_;
  RunOptions options_;
  Wakeup wakeup_;
  std::atomic<bool> stop_requested_ = false;
  // Guards the next two.
  mutable std::mutex mutex_;
  std::vector<std::string> failures_;
  Status status_;

  std::unique_ptr<Source> source_;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  Reporter reporter_{log_};
  std::unique_ptr<Engine> engine_;
  AssignedPartitions assigned_;
  Committer committer_;
  std::optional<Handover> revoke_;
  std::optional<Handover> stop_;
  Reloader reloader_;
  bool has_joined_ = false;
  std::optional<TimePoint> rebalancing_since_;
  Histogram rebalances_;
  std::optional<UntilEnd> until_end_;
  TimePoint next_status_;

  TimePoint next_tick_;
  // When the source last had a record or an event.
  TimePoint active_at_ = Clock::now();
  TimePoint logged_at_ = Clock::now();
  Totals logged_totals_;
};

}  // namespace penstock
