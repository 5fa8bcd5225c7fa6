#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "base/clock.h"

namespace penstock {

// How fast one lane of a sink has lately been.
class WriteRate {
 public:
  void record(size_t items, Clock::duration taken) {
    constexpr double memory = 0.8;
    items_ = items_ * memory + static_cast<double>(items);
    seconds_ = seconds_ * memory + std::max(std::chrono::duration<double>{taken}.count(), 1e-6);
  }

  // 0 before the first write.
  [[nodiscard]] size_t items_within(Duration time) const {
    if (seconds_ == 0) return 0;
    return static_cast<size_t>(
        std::min(items_ / seconds_ * std::chrono::duration<double>{time}.count(), 1e12));
  }

 private:
  double items_ = 0;
  double seconds_ = 0;
};

}  // namespace penstock
