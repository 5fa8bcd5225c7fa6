#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include "base/clock.h"

// What `lag` and `status` share.
namespace penstock::cli {

inline constexpr size_t most_groups_at_once = 32;
inline constexpr const char* watch_needs_interval = "--watch needs an --interval above 0";

// Before each report of `--watch`: clears a terminal, and prints the time.
inline void begin_screen() {
  constexpr const char* clear_screen = "\x1b[H\x1b[2J";
  fmt::print("{}{}\n", isatty(STDOUT_FILENO) == 1 ? clear_screen : "\n", format_time(wall_time()));
}

}  // namespace penstock::cli
