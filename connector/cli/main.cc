#include <csignal>

#include "base/log.h"
#include "cli/command_line.h"
#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace penstock;
  // A closed pipe and a file at its size limit are failures of one write, not of the program.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    log::write(log::Level::error, error.what());
    return cli::failed_while_running;
  }
}
