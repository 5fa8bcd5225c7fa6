#pragma once

#include <functional>

#include "base/clock.h"

// What SIGHUP, SIGTERM and SIGINT do. Each command calls either end_on_signal() or
// watch_signals(), before it waits for anything or starts a thread. Those that came earlier take
// effect then.
namespace penstock::cli {

// Safe before the libraries are set up.
void hold_signals();

// SIGTERM and SIGINT end the process at once, and SIGHUP does nothing.
void end_on_signal();

// Both are called from a thread of their own, and must not wait.
struct SignalHandlers {
  // For the first SIGTERM or SIGINT, with its name. It calls limit_stop() or exit_at_once().
  std::function<void(const char* name)> on_stop;
  // For SIGHUP, if it is set.
  std::function<void()> on_reload;
};

// A second SIGTERM or SIGINT ends the process at once. The log gets a thread too, so that its
// reader cannot hold up a stop. After this, leave only through exit_now() or exit_at_once().
void watch_signals(SignalHandlers handlers);

// The rest may be called from any thread.

// Ends the process with status 1 a moment after `limit`, unless an earlier call ends it sooner.
void limit_stop(Duration limit);
// Says that only the last words are left. They have no limit, unless a signal asked for the stop.
void note_stopped();
// Says that only the log is left to write: a signal or the limit then exits with this status.
void settle_exit_status(int status);

// Gives the log a moment, and waits for nothing else.
[[noreturn]] void exit_at_once(int status);

}  // namespace penstock::cli
