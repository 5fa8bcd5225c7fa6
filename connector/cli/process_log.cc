#include "cli/process_log.h"

namespace penstock::cli {

LogOutput& log_output() {
  static auto* const output = new LogOutput;
  return *output;
}

const Logger& process_log() {
  static const auto* const log = new Logger{log_output()};
  return *log;
}

}  // namespace penstock::cli
