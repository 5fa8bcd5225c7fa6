#pragma once

#include "base/log.h"
#include "base/log_output.h"

// The process has one standard error, which cli/ owns. Neither object is ever destroyed, since
// threads may log until the process ends.
namespace penstock::cli {

[[nodiscard]] LogOutput& log_output();

// For lines about the process. A command hands it to the one pipeline that it loads.
[[nodiscard]] const Logger& process_log();

}  // namespace penstock::cli
