#pragma once

#include <array>
#include <string>
#include <utility>

#include "base/log.h"

namespace penstock {

// What scripts write with `log` and `print`. A pipeline's sandboxes share one, so that more workers
// do not mean more lines. Each level has its own throttle. Thread-safe.
class ScriptLog {
 public:
  explicit ScriptLog(const Logger& log)
      : throttles_{LogThrottle{log, burst}, LogThrottle{log, burst}, LogThrottle{log, burst},
                   LogThrottle{log, burst}} {}

  void write(LogLevel level, std::string line) {
    throttles_.at(std::to_underlying(level)).write(level, std::move(line));
  }

 private:
  static constexpr int burst = 100;
  std::array<LogThrottle, 4> throttles_;
};

}  // namespace penstock
