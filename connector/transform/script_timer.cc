#include "transform/script_timer.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <lua.hpp>
#include <system_error>

namespace penstock {
namespace {

void raise_overdue(lua_State* lua, lua_Debug* /*event*/) {
  luaL_where(lua, 0);
  lua_error(lua);
}

}  // namespace

ScriptTimer::ScriptTimer(lua_State* lua, Duration limit) : lua_(lua) {
  struct sigaction action{};
  action.sa_sigaction = on_tick;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGRTMIN, &action, nullptr);
  // Whoever started the process may have left it blocked.
  sigset_t ticks;
  sigemptyset(&ticks);
  sigaddset(&ticks, SIGRTMIN);
  pthread_sigmask(SIG_UNBLOCK, &ticks, nullptr);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN;
  event.sigev_value.sival_ptr = this;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  const int64_t tick = std::chrono::nanoseconds{limit}.count() / ticks_allowed;
  const timespec interval{.tv_sec = tick / 1'000'000'000, .tv_nsec = tick % 1'000'000'000};
  const itimerspec schedule{.it_interval = interval, .it_value = interval};
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) != 0 ||
      timer_settime(timer_, 0, &schedule, nullptr) != 0) {
    throw std::system_error{
        errno, std::generic_category(),
        "cannot make the timer for scripts; raise RLIMIT_SIGPENDING (ulimit -i), "
        R"(or lower "workers")"};
  }
}

ScriptTimer::~ScriptTimer() { timer_delete(timer_); }

bool ScriptTimer::end_call() {
  const bool was_overdue = overdue();
  ticks_.store(between_calls, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (lua_gethookmask(lua_) != 0) lua_sethook(lua_, nullptr, 0, 0);
  return was_overdue;
}

void ScriptTimer::on_tick(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) return;
  auto& timer = *static_cast<ScriptTimer*>(info->si_value.sival_ptr);
  const int ticks = timer.ticks_.load(std::memory_order_relaxed);
  if (ticks == between_calls) return;
  // Ticks that the kernel merged may have passed before this call began, so the first one only
  // starts the count.
  timer.ticks_.store(ticks + 1 + (ticks > 0 ? info->si_overrun : 0), std::memory_order_relaxed);
  if (timer.overdue()) lua_sethook(timer.lua_, raise_overdue, LUA_MASKCOUNT | LUA_MASKCALL, 1);
}

}  // namespace penstock
