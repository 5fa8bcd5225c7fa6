#include "cli/process.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/process_log.h"
#include "cli/signals.h"

namespace penstock::cli {
namespace {

// A file that took a free one of these numbers would get the log, or records meant for a pipe.
// Reads and writes fail on an O_PATH descriptor as on a closed one; only the log is thrown away.
void fill_standard_streams() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) >= 0) continue;
    if (number == STDERR_FILENO && open("/dev/null", O_WRONLY) == number) continue;
    if (open("/", O_PATH) != number) std::_Exit(failed_while_running);
  }
}

void before_libraries(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  hold_signals();
  fill_standard_streams();
}

// The loader calls this before the constructors of all libraries, which take time and open files.
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* first_call = before_libraries;

}  // namespace

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int finish_output(int status) {
  // A reader that has left, as `head` does, has had all that it wanted.
  if (std::fflush(stdout) == 0 || errno == EPIPE || status != done) return status;
  process_log().error("cannot write to standard output: {}", system_error_text());
  return failed_while_running;
}

void exit_now(int status) {
  status = finish_output(status);
  settle_exit_status(status);
  log_output().flush(Clock::now() + std::chrono::seconds{3});
  std::_Exit(status);
}

}  // namespace penstock::cli
