#include "cli/clean_stop.h"

#include "cli/commands.h"
#include "cli/process_log.h"
#include "cli/signals.h"

namespace penstock::cli {
namespace {

std::atomic<bool> is_stop_requested = false;
// Zero until a clean stop is allowed.
std::atomic<Duration> stop_limit = Duration{0};

}  // namespace

const std::atomic<bool>& watch_for_stop(const char* work) {
  watch_signals({.on_stop = [work](const char* name) {
    if (stop_limit.load() == Duration{0}) {
      process_log().error("{}: interrupted before the {} started", name, work);
      exit_at_once(failed_while_running);
    }
    limit_stop(stop_limit);
    process_log().info("finishing the work in progress; a second signal exits at once");
    is_stop_requested = true;
  }});
  return is_stop_requested;
}

void allow_clean_stop(Duration limit) { stop_limit = limit; }

}  // namespace penstock::cli
