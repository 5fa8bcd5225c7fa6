#include "cli/signals.h"

#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "cli/commands.h"
#include "cli/process_log.h"

namespace penstock::cli {
namespace {

// The runtime keeps a stop's limit itself, unless one of its calls into a library hangs.
constexpr Duration grace{250};
constexpr int unsettled = -1;

std::atomic<int> settled_status = unsettled;
std::atomic<bool> is_signalled = false;
// Guards `exit_by` and the timer.
std::mutex timer_mutex;
Deadline exit_by = Deadline::max();

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// Requires `timer_mutex`.
void set_timer(Deadline deadline) {
  exit_by = deadline;
  const int64_t millis = deadline == Deadline::max() ? 0 : milliseconds_until(deadline);
  const itimerval timer{.it_value = {.tv_sec = millis / 1000, .tv_usec = millis % 1000 * 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  // The first process of a container is not ended by a signal's default action.
  std::_Exit(128 + signal);
}

void handle(int signal, const SignalHandlers& handlers) {
  if (signal == SIGHUP) {
    if (handlers.on_reload) handlers.on_reload();
  } else if (settled_status != unsettled) {
    exit_at_once(settled_status);
  } else if (signal == SIGALRM || is_signalled.exchange(true)) {
    process_log().error(
        "{}: exiting at once. Nothing is lost, but records since the last commit will repeat",
        signal == SIGALRM ? "the stop has outlasted limits.shutdown" : "a second signal");
    exit_at_once(failed_while_running);
  } else {
    handlers.on_stop(signal == SIGINT ? "SIGINT" : "SIGTERM");
  }
}

}  // namespace

void hold_signals() {
  const sigset_t held = set_of({SIGHUP, SIGTERM, SIGINT});
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

void end_on_signal() {
  for (const int signal : {SIGTERM, SIGINT}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    // As a shell asks for the commands that it runs in the background.
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = die_of;
    action.sa_flags = SA_NODEFER;
    sigaction(signal, &action, nullptr);
  }
  const sigset_t stops = set_of({SIGTERM, SIGINT});
  pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
}

void watch_signals(SignalHandlers handlers) {
  const sigset_t watched = set_of({SIGHUP, SIGTERM, SIGINT, SIGALRM});
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);
  log_output().detach();
  std::thread{[watched, handlers = std::move(handlers)] {
    pthread_setname_np(pthread_self(), "signals");
    for (int signal = 0; sigwait(&watched, &signal) == 0;) handle(signal, handlers);
  }}.detach();
}

void limit_stop(Duration limit) {
  const std::scoped_lock lock{timer_mutex};
  set_timer(std::min(exit_by, Clock::now() + limit + grace));
}

void note_stopped() {
  const std::scoped_lock lock{timer_mutex};
  if (!is_signalled) return set_timer(Deadline::max());
  set_timer(std::max(exit_by, Clock::now() + grace));
}

void settle_exit_status(int status) { settled_status = status; }

void exit_at_once(int status) {
  log_output().flush(Clock::now() + grace);
  std::_Exit(status);
}

}  // namespace penstock::cli
