#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/clock.h"

namespace penstock {

// Lets any thread end the sleep of one. A signal that comes before the wait is not lost.
class Wakeup {
 public:
  void signal() {
    {
      const std::scoped_lock lock{mutex_};
      signalled_ = true;
    }
    changed_.notify_one();
  }

  void wait_until(Deadline deadline) {
    std::unique_lock lock{mutex_};
    changed_.wait_until(lock, deadline, [this] { return signalled_; });
    signalled_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool signalled_ = false;
};

// A condition variable that wakes the thread which has waited for the shortest time. Under light
// load the same few threads then do all the work, and the others need no connection or buffer.
// Each call requires the lock.
class IdleThreads {
 public:
  // Until it is notified, or until `due` if there is such a time.
  void wait(std::unique_lock<std::mutex>& lock, std::optional<TimePoint> due) {
    std::condition_variable own;
    waiting_.push_back(&own);
    if (due) {
      own.wait_until(lock, *due);
    } else {
      own.wait(lock);
    }
    std::erase(waiting_, &own);
  }

  void notify_one() {
    if (waiting_.empty()) return;
    waiting_.back()->notify_one();
    waiting_.pop_back();
  }

  void notify_all() {
    while (!waiting_.empty()) notify_one();
  }

 private:
  std::vector<std::condition_variable*> waiting_;
};

// Returns false, at once, if a stop is requested.
inline bool sleep_until(TimePoint time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_until(lock, stop, time,
                                                   [&] { return stop.stop_requested(); });
}

}  // namespace penstock
