#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "base/log.h"

namespace penstock {

class OutputQueue;

// Takes the lines of any number of loggers to standard error. Until detach(), the thread that logs
// writes them, and waits for as long as the reader makes it. Thread-safe.
class LogOutput {
 public:
  LogOutput();
  ~LogOutput();

  // From now on a thread of its own writes the lines, so that a reader that has stalled holds up no
  // other. Call it once, and never destroy the output afterwards.
  void detach();
  // Waits until all lines so far are written, or until the deadline.
  void flush(Deadline deadline);

  // Requires texts that are one printable line each. `pipeline` may be empty.
  void write(LogLevel level, LogFormat format, std::string_view pipeline, std::string_view message);
  // Writes a line with no time and no level, in its turn.
  void print(const std::string& line);
  // Keeps `line` below the log until the next call. An empty one removes it. Requires a terminal.
  void show_progress(std::string line);

  // The journal stamps each line itself, and takes its level from a prefix.
  [[nodiscard]] bool goes_to_journal() const { return goes_to_journal_; }

 private:
  struct Formatters;

  // Requires `mutex_`.
  [[nodiscard]] std::string to_line(LogLevel level, std::string_view pipeline,
                                    std::string_view message) const;
  void send(std::unique_lock<std::mutex> lock, std::string text);
  [[nodiscard]] std::string note_gap(uint64_t lines);

  const bool goes_to_journal_;
  // Set once, and never destroyed.
  std::atomic<OutputQueue*> queue_ = nullptr;
  // Guards the rest.
  std::mutex mutex_;
  std::unique_ptr<Formatters> formatters_;
  // That of the latest line, which a note about dropped lines takes too.
  LogFormat format_ = LogFormat::text;
  std::string progress_line_;
};

}  // namespace penstock
