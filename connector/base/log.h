#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include <vector>
#include "base/clock.h"

// Lines on standard error, free of secrets, line breaks and terminal escapes. Thread-safe.
namespace penstock::log {

enum class Level : uint8_t { debug, info, warn, error };
enum class Format : uint8_t { text, json };

void configure(Level level, Format format);
void write(Level level, std::string message);

struct Line {
  UnixMillis time;
  Level level = Level::warn;
  std::string message;
};
// The latest twenty warnings and errors that were written, newest first.
[[nodiscard]] std::vector<Line> latest_problems();

// The journal stamps each line itself, and takes its level from a prefix.
[[nodiscard]] bool goes_to_journal();

// Whether `show_progress` has a terminal to draw on.
[[nodiscard]] bool can_show_progress();

// Keeps `line` below the log until the next call. An empty one removes it.
void show_progress(std::string line);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

// For lines that records can cause: writes `burst` of them in ten seconds, and says how many it
// left out. At the debug level it writes all.
class Throttle {
 public:
  explicit Throttle(int burst = 10) : burst_(burst) {}
  void write(Level level, std::string message);

 private:
  const int burst_;
  std::mutex mutex_;
  TimePoint window_end_;
  int written_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace penstock::log
