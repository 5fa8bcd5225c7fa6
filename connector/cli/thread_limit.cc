// Libraries do not survive the limit on threads: librdkafka aborts, cpp-httplib terminates, and
// libcurl reports a host that cannot be found. So the program defines the two calls that start a
// thread, which the loader prefers to libc's, and no such failure is ever returned to a library.
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <mutex>

#include "base/clock.h"
#include "base/resources.h"
#include "cli/commands.h"
#include "cli/process_log.h"
#include "cli/signals.h"

namespace penstock::cli {
namespace {

// `start` returns whether it worked. Threads that resolve names end soon, so it is worth a wait.
template <class Start>
void start_or_exit(const Start& start) {
  const Deadline deadline = Clock::now() + std::chrono::milliseconds{500};
  while (Clock::now() < deadline) {
    if (start()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  if (start()) return;
  // Several threads may get here, and one line is enough.
  static std::mutex first;
  const std::scoped_lock lock{first};
  // The threads for signals and for the log may be the ones that are missing.
  end_on_signal();
  process_log().error("{}", thread_shortage());
  exit_at_once(failed_while_running);
}

template <class Function>
Function* in_libc(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace
}  // namespace penstock::cli

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*run)(void*), void* argument) noexcept {
  using namespace penstock;
  static const auto create =
      cli::in_libc<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>(
          "pthread_create");
  int error = 0;
  cli::start_or_exit([&] {
    error = create(thread, attributes, run, argument);
    return error != EAGAIN || is_trying_to_start_thread();
  });
  return error;
}

extern "C" int thrd_create(thrd_t* thread, thrd_start_t run, void* argument) {
  using namespace penstock;
  static const auto create = cli::in_libc<int(thrd_t*, thrd_start_t, void*)>("thrd_create");
  cli::start_or_exit([&] { return create(thread, run, argument) == thrd_success; });
  return thrd_success;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
