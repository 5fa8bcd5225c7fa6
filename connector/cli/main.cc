#include <malloc.h>

#include <csignal>

#include "base/machine.h"
#include "base/units.h"
#include "cli/command_line/command_line.h"
#include "cli/commands.h"
#include "cli/process.h"
#include "cli/process_log.h"

int main(int argc, char** argv) {
  using namespace penstock;
  // A closed pipe and a file at its size limit are failures of one write, not of the program.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  cli::raise_descriptor_limit();
  // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet.
  // By default there are eight pools a core, and each keeps the most that its threads ever held.
  mallopt(M_ARENA_MAX, static_cast<int>(usable_cores()) + 1);
  // These two would rise with each large buffer that is freed, until a pool keeps 64 MiB unused.
  mallopt(M_MMAP_THRESHOLD, 4 * MiB);
  mallopt(M_TRIM_THRESHOLD, 8 * MiB);
  // NOLINTEND(concurrency-mt-unsafe)
  try {
    // OpenSSL reads it, for libpq's sslrootcert=system.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
    setenv("SSL_CERT_FILE", system_ca_file().c_str(), 0);
    return cli::finish_output(cli::dispatch(argc, argv));
  } catch (const std::exception& error) {
    cli::process_log().write(LogLevel::error, error.what());
    cli::exit_now(cli::failed_while_running);
  }
}
