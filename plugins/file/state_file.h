#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sink/checkpoint.h"

namespace penstock::file {

struct Rename {
  // A file in the state folder. Once it is gone from there, the rename is done.
  std::string from;
  // Relative to `Layout::root`.
  std::string to;
};

// What a partition's state file holds. The checkpoint counts the renames as done.
struct State {
  Checkpoint checkpoint;
  std::vector<Rename> renames;
  // Only an exactly-once sink stores this.
  std::optional<GapsOrigin> gaps_origin;
};

[[nodiscard]] std::string to_text(const State& state);
// The error's text is written to follow the file's name, as in "is damaged".
[[nodiscard]] Result<State> parse_state(std::string_view text);

}  // namespace penstock::file
