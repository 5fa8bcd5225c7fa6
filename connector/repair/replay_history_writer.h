#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "kafka/producer.h"
#include "repair/replay_history.h"

namespace penstock {

// Writes one run's events to the replay history. It also writes heartbeats, which keep a second
// replay of the pipeline from starting.
class ReplayHistoryWriter {
 public:
  ReplayHistoryWriter(const Plan& plan, ReplayRun run);

  // Creates the topic if need be, and fails if another run is alive. Otherwise calls `fence`, which
  // must end any transaction that a dead run has left open. Afterwards `history` has all events of
  // the earlier runs.
  Result<> start(ReplayHistory& history, kafka::TopicReader& reader,
                 const std::function<Result<>()>& fence);
  Result<> write(std::span<const ReplayEvent> events);
  // Fails once this run has been silent for so long that another may have taken over.
  [[nodiscard]] Result<> check_turn() const;
  // Does nothing unless the run has started.
  Result<> finish(std::string outcome);
  // Does nothing if the topic exists.
  Result<> create_topic(kafka::TopicReader& reader);

 private:
  Result<> await_own_start(ReplayHistory& history, const std::string& last_run);
  void beat(const std::stop_token& stop);

  std::string topic_;
  bool may_create_;
  ReplayRun run_;
  std::mutex mutex_;
  Logger log_;
  kafka::Producer producer_;
  std::atomic<TimePoint> written_at_;
  std::atomic<bool> has_lapsed_ = false;
  std::jthread heartbeat_;
};

}  // namespace penstock
