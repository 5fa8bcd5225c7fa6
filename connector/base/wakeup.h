#pragma once

#include <condition_variable>
#include <mutex>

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

// Until `work` is notified, or until `due` if there is such a time.
inline void wait_for_work(std::condition_variable& work, std::unique_lock<std::mutex>& lock,
                          std::optional<TimePoint> due) {
  if (due) {
    work.wait_until(lock, *due);
  } else {
    work.wait(lock);
  }
}

// Returns false, at once, if a stop is requested.
inline bool sleep_until(TimePoint time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_until(lock, stop, time,
                                                   [&] { return stop.stop_requested(); });
}

}  // namespace penstock
