#pragma once

#include <atomic>

#include "base/clock.h"

// The signals of a command that delivers a fixed set of records: a replay or a restore.
namespace penstock::cli {

// Call it first. Until allow_clean_stop(), SIGTERM and SIGINT end the process at once. `work` is
// what messages call the command. Returns the flag that a signal sets afterwards.
const std::atomic<bool>& watch_for_stop(const char* work);

// The process ends at most `limit` after the signal.
void allow_clean_stop(Duration limit);

}  // namespace penstock::cli
