#include "cli/progress_bar.h"

#include <unistd.h>

#include "base/units.h"
#include "cli/process_log.h"

namespace penstock::cli {

void draw_progress_bar(EndOffsets::Progress progress) {
  constexpr uint64_t width = 24;
  if (process_log().format() != LogFormat::text || isatty(STDERR_FILENO) != 1) return;
  const auto [done, total] = progress;
  if (total == 0) return log_output().show_progress("waiting for partitions");
  log_output().show_progress(
      fmt::format("[{:<{}}] {:3}%  {} of {}", std::string(done * width / total, '#'), width,
                  done * 100 / total, format_count(done), format_count(total)));
}

void erase_progress_bar() { log_output().show_progress(""); }

}  // namespace penstock::cli
