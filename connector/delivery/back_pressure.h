#pragma once

#include <algorithm>
#include <cstddef>

#include "base/clock.h"
#include "record/message.h"

namespace penstock {

// Shares the memory limit among partitions. Those that move share one window, and reading waits
// while it is full. One that stalls with more than its share is paused, and what it holds then
// stops counting against the window, so that the others go on.
class BackPressure {
 public:
  explicit BackPressure(size_t limit) : limit_(limit) {}

  // How much more may be read. `paused` is the part of `accepted` that paused partitions hold.
  [[nodiscard]] size_t room(size_t accepted, size_t paused) const {
    if (accepted >= limit_) return 0;
    paused = std::min(paused, accepted);
    const size_t window = std::max((limit_ - paused) / 8 * 3, limit_ / 16);
    return std::min(window - std::min(window, accepted - paused), limit_ - accepted);
  }

  // A pause throws away what Kafka's client has fetched ahead, so it is kept for real stalls.
  [[nodiscard]] bool should_pause(size_t accepted, bool is_stalled, size_t partitions) const {
    return partitions > 1 && is_stalled && accepted > share(partitions);
  }

  [[nodiscard]] bool should_resume(size_t accepted, size_t partitions) const {
    return accepted <= share(partitions) / 2;
  }

 private:
  [[nodiscard]] size_t share(size_t partitions) const { return limit_ / 16 * 3 / partitions; }

  size_t limit_;
};

// Tells whether a partition still holds records that it had read a second ago.
class StallDetector {
 public:
  bool is_stalled(Offset committable, Offset position, TimePoint now) {
    if (committable >= mark_) {
      mark_ = position;
      marked_at_ = now;
    }
    return now - marked_at_ > std::chrono::seconds{1};
  }

 private:
  Offset mark_ = -1;
  TimePoint marked_at_;
};

}  // namespace penstock
