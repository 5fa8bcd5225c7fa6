#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "kafka/producer.h"
#include "repair/trail.h"

namespace penstock {

// Writes one run's events, and keeps a second replay of the pipeline out by signs of life.
class TrailWriter {
 public:
  TrailWriter(const Plan& plan, ReplayRun run);

  // Makes the topic if need be, and fails if another run is alive. `fence` is called once none is,
  // to end what a dead one has left open. Afterwards `trail` has all that earlier runs did.
  Result<> start(Trail& trail, kafka::Browser& browser, const std::function<Result<>()>& fence);
  Result<> write(std::span<const Receipt> events);
  // Fails once this run has been silent for so long that another may have taken over.
  [[nodiscard]] Result<> check_turn() const;
  // Does nothing unless the run has started.
  Result<> finish(std::string outcome);
  // Does nothing if it exists.
  Result<> create_topic(kafka::Browser& browser);

 private:
  Result<> await_own_start(Trail& trail, const std::string& last_run);
  void beat(const std::stop_token& stop);

  std::string topic_;
  bool may_create_;
  ReplayRun run_;
  std::mutex mutex_;
  kafka::Producer producer_;
  std::atomic<TimePoint> written_at_;
  std::atomic<bool> has_lapsed_ = false;
  std::jthread heart_;
};

}  // namespace penstock
