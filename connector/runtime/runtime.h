#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/wakeup.h"
#include "runtime/finish_line.h"
#include "runtime/handover.h"

namespace penstock {

struct RunOptions {
  bool until_end = false;
  // Both are called from the thread that runs.
  std::function<void()> on_stopping;
  std::function<void(const Offsets&)> on_committed;
};

struct Outcome {
  // Each says why the pipeline stopped by itself, or why its stop was not clean.
  std::vector<std::string> failures;
  Totals totals;
};

// Runs a plan. The calling thread owns the source and never waits for a sink, so a slow sink
// cannot cost the member its partitions.
//
// The destructor waits for writes in flight, which a hung sink can hold until its timeout. A
// program that must not wait exits without it.
class Runtime {
 public:
  // `letters` is null if dead letters are off.
  Runtime(const Plan& plan, std::unique_ptr<Source> source,
          std::unique_ptr<DeadLetterWriter> letters, RunOptions options);

  // Call once. Returns within `limits.shutdown` of a stop.
  Outcome run();

  // From any thread.
  void request_stop();

 private:
  void on_event(const Source::Assigned& assigned);
  void on_event(const Source::Revoked& revoked);
  void on_event(const Source::Committed& committed);
  void on_event(const Source::Failed& failed) { halt(failed.reason); }

  // From any thread.
  void halt(std::string reason);
  void stop_if_due();
  // Returns true once the stop is over.
  bool advance_handovers(TimePoint now);
  void tick(TimePoint now);
  void commit_if_due(TimePoint now);
  void note_commits(const Offsets& stored);
  void question_fenced();
  void watch_finish_line(FinishLine& line, const Offsets& processed, TimePoint now);
  void log_progress(TimePoint now);
  Totals totals();

  const Plan& plan_;
  RunOptions options_;
  Wakeup wakeup_;
  std::atomic<bool> stop_requested_ = false;
  std::mutex failures_mutex_;
  std::vector<std::string> failures_;

  std::unique_ptr<Source> source_;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  Lanes lanes_;
  Workers workers_;
  Holdings holdings_;
  Committer committer_;
  std::optional<Handover> revoke_;
  std::optional<Handover> stop_;
  std::optional<FinishLine> finish_line_;

  TimePoint next_tick_;
  TimePoint next_look_at_group_;
  TimePoint logged_at_ = Clock::now();
  Totals logged_totals_;
};

}  // namespace penstock
