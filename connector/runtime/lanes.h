#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/wakeup.h"
#include "delivery/delivery.h"
#include "pipeline/plan.h"
#include "runtime/lane_writer.h"
#include "runtime/reporter.h"

namespace penstock {

// The threads that write: one for each connection of each sink, and one for dead letters. They
// take their work from the one Delivery, which lives here under a lock. Thread-safe.
class Lanes {
 public:
  // `letters` is null if dead letters are off. `on_progress` is called after each write.
  // Makes the threads. If one cannot be made it throws, and leaves none behind.
  Lanes(const Plan& plan, const SinkContext& context, std::unique_ptr<DeadLetterWriter> letters,
        Reporter& reporter, std::function<void()> on_progress);
  // Waits for the writes in flight.
  ~Lanes();

  // Until this is called, no lane prepares its writer or takes work.
  void start();

  // Calls `use` with the delivery, and wakes the lanes that it gives work.
  template <class Use>
  auto with_delivery(const Use& use) {
    const std::scoped_lock lock{mutex_};
    const Notifier notifier{*this};
    return use(delivery_);
  }

 private:
  struct Notifier {
    Lanes& lanes;
    ~Notifier() { lanes.notify(); }
  };

  // Wakes one lane of each sink but `except` that has work, or a time to wait for.
  void notify(std::optional<size_t> except = std::nullopt);
  void close();
  // Returns false if the lanes are closed first.
  bool await_start();
  void run_sink(size_t sink, LaneWriter& writer, bool prepares);
  void run_letters(DeadLetterWriter& writer);

  const Plan& plan_;
  std::function<void()> on_progress_;
  Reporter& reporter_;
  std::mutex mutex_;
  Delivery delivery_;
  // For each sink, and last for the dead letters.
  std::deque<IdleThreads> work_;
  std::condition_variable started_;
  bool is_started_ = false;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace penstock
