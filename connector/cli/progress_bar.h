#pragma once

#include "runtime/end_offsets.h"

namespace penstock::cli {

// Draws the bar of `--until-end` below the log, if standard error is a terminal.
void draw_progress_bar(EndOffsets::Progress progress);
void erase_progress_bar();

}  // namespace penstock::cli
