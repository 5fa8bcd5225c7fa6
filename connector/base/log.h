#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/secrets.h"

namespace penstock {

class LogOutput;

enum class LogLevel : uint8_t { debug, info, warn, error };
enum class LogFormat : uint8_t { text, json };

struct LogLine {
  UnixMillis time;
  LogLevel level = LogLevel::warn;
  std::string message;
};

// One pipeline's log. Its lines are free of the pipeline's secrets, of line breaks and of terminal
// escapes. Copies share the level, the format, the secrets and the latest problems. Thread-safe.
class Logger {
 public:
  // `output` must outlive all copies.
  explicit Logger(LogOutput& output);

  void configure(LogLevel level, LogFormat format) const;
  // From now on each line names this pipeline. For a process that runs several.
  void set_pipeline(const std::string& name) const;
  [[nodiscard]] LogOutput& output() const;
  [[nodiscard]] LogLevel level() const;
  [[nodiscard]] LogFormat format() const;
  [[nodiscard]] const Secrets& secrets() const;
  // The latest twenty warnings and errors that were written, newest first.
  [[nodiscard]] std::vector<LogLine> latest_problems() const;

  void write(LogLevel level, std::string message) const;

  template <class... Args>
  void info(fmt::format_string<Args...> text, Args&&... args) const {
    write(LogLevel::info, fmt::format(text, std::forward<Args>(args)...));
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> text, Args&&... args) const {
    write(LogLevel::warn, fmt::format(text, std::forward<Args>(args)...));
  }

  template <class... Args>
  void error(fmt::format_string<Args...> text, Args&&... args) const {
    write(LogLevel::error, fmt::format(text, std::forward<Args>(args)...));
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// For lines that records can cause: writes `burst` of them in ten seconds, and says how many it
// left out. At the debug level it writes all. Thread-safe.
class LogThrottle {
 public:
  explicit LogThrottle(Logger log, int burst = 10) : log_(std::move(log)), burst_(burst) {}
  void write(LogLevel level, std::string message);

 private:
  const Logger log_;
  const int burst_;
  std::mutex mutex_;
  TimePoint window_end_;
  int written_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace penstock
