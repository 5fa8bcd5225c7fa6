#include "cli/progress_bar.h"

#include "base/log.h"
#include "base/units.h"

namespace penstock::cli {

void draw_progress_bar(EndOffsets::Progress progress) {
  constexpr uint64_t width = 24;
  if (!log::can_show_progress()) return;
  const auto [done, total] = progress;
  if (total == 0) return log::show_progress("waiting for partitions");
  log::show_progress(fmt::format("[{:<{}}] {:3}%  {} of {}", std::string(done * width / total, '#'),
                                 width, done * 100 / total, format_count(done),
                                 format_count(total)));
}

void erase_progress_bar() { log::show_progress(""); }

}  // namespace penstock::cli
