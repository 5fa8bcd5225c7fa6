#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "base/clock.h"

struct lua_State;

namespace penstock {

// Interrupts a script that runs too long. A standing hook would slow every script, so a timer
// signals the thread itself, and the handler sets a hook only once a call is overdue.
//
// It counts the thread's processor time: a frozen or starved process is not the record's fault.
// Must be made, used and destroyed on one thread.
class ScriptTimer {
 public:
  ScriptTimer(lua_State* lua, Duration limit);
  ScriptTimer(const ScriptTimer&) = delete;
  ScriptTimer& operator=(const ScriptTimer&) = delete;
  ~ScriptTimer();

  void start_call() { ticks_.store(0, std::memory_order_relaxed); }
  // Returns whether the call was overdue.
  bool end_call();

  // For loops in C, which no hook interrupts.
  [[nodiscard]] bool overdue() const {
    return ticks_.load(std::memory_order_relaxed) > ticks_allowed;
  }

 private:
  static constexpr int ticks_allowed = 10;
  static constexpr int between_calls = -1;

  static void on_tick(int signal, siginfo_t* info, void* context);

  lua_State* lua_;
  timer_t timer_{};
  std::atomic<int> ticks_ = between_calls;
};

}  // namespace penstock
