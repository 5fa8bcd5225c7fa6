#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace penstock {

// Waits for as long as the reader makes it. Gives up silently on an error.
void write_text(int descriptor, std::string_view text);

// Takes lines to a descriptor whose reader may stall. While it does, the newest MiB of lines is
// kept, and a note takes the place of the older ones. Thread-safe.
class OutputQueue {
 public:
  // `note_gap` gives the line that stands for so many dropped ones. It is called by run().
  OutputQueue(int descriptor, std::function<std::string(uint64_t)> note_gap)
      : descriptor_(descriptor), note_gap_(std::move(note_gap)) {}

  // The thread that writes.
  [[noreturn]] void run();

  // Does not wait.
  void push(std::string text);
  // Waits a moment for what was pushed, so that a crash loses no line while the reader keeps up.
  // After one such wait in vain there is none, until the queue has been empty.
  void wait_briefly();
  void wait_until_empty(Deadline deadline);
  [[nodiscard]] bool is_stalled();

 private:
  const int descriptor_;
  const std::function<std::string(uint64_t)> note_gap_;
  std::mutex mutex_;
  std::condition_variable pushed_;
  std::condition_variable emptied_;
  std::deque<std::string> texts_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
  // Nothing is queued or being written.
  bool is_empty_ = true;
  bool is_stalled_ = false;
};

}  // namespace penstock
