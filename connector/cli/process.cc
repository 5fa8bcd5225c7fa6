#include "cli/process.h"

#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace penstock::cli {

void watch_signals(std::initializer_list<int> signals, std::function<void(int)> handle) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : signals) sigaddset(&watched, signal);
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);
  std::thread{[watched, handle = std::move(handle)] {
    for (int signal = 0; sigwait(&watched, &signal) == 0;) handle(signal);
  }}.detach();
}

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void exit_now(int status) {
  std::fflush(stdout);
  std::_Exit(status);
}

}  // namespace penstock::cli
