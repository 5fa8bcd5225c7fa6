#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <mutex>

#include "runtime/assigned_partitions.h"

namespace penstock {

// Replaces a running member's engine by one for a new plan, without leaving the group. If that
// could lose or repeat a record, it logs why and keeps the old engine. It never waits for a sink.
// Belongs to the consumer thread, but for request().
class Reloader {
 public:
  struct Request {
    std::shared_ptr<const Plan> plan;
    // Null if dead letters are off.
    std::unique_ptr<DeadLetterWriter> letters;
  };
  // Throws if a thread cannot be made.
  using MakeEngine = std::function<std::unique_ptr<Engine>(Request)>;

  Reloader(std::unique_ptr<Engine>& engine, AssignedPartitions& assigned, MakeEngine make_engine)
      : engine_(engine), assigned_(assigned), make_engine_(std::move(make_engine)) {}

  // From any thread. It replaces a request that is still waiting.
  void request(Request request);

  // If a reload is requested, pauses the engine. Returns true once finish() is due.
  bool prepare(TimePoint now);
  // Replaces the engine, or refuses the reload and lets the old engine go on.
  void finish();
  // Lets the engine go on, and keeps the request. Returns whether it was paused.
  bool postpone();

  // No records should be read meanwhile.
  [[nodiscard]] bool is_pausing() const { return paused_since_.has_value(); }
  [[nodiscard]] uint64_t reloads() const { return reloads_; }
  [[nodiscard]] uint64_t refused_reloads() const { return refused_reloads_; }

 private:
  [[nodiscard]] bool may_reroute();
  Result<> replace_engine(Request request);
  void retire(std::unique_ptr<Engine> engine);

  std::unique_ptr<Engine>& engine_;
  AssignedPartitions& assigned_;
  MakeEngine make_engine_;

  std::atomic<bool> is_requested_ = false;
  // Guards the request.
  std::mutex mutex_;
  Request request_;

  std::optional<TimePoint> paused_since_;
  // As of the last prepare().
  Duration waited_{};
  bool is_at_rest_ = false;
  // Earlier engines, which wait for their last writes and calls.
  std::vector<std::future<void>> retiring_;
  uint64_t reloads_ = 0;
  uint64_t refused_reloads_ = 0;
};

}  // namespace penstock
