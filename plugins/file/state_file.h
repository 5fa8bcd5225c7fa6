#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sink/checkpoint.h"

namespace penstock::file {

struct Rename {
  // In the state folder. Once it is gone from there, the rename is done.
  std::string from;
  // From the root.
  std::string to;
};

// What a partition's state file holds. The checkpoint counts the renames as done.
struct State {
  Checkpoint checkpoint;
  std::vector<Rename> renames;
  // Only of an exactly-once sink.
  std::optional<GapsOrigin> gaps_origin;
};

[[nodiscard]] std::string to_text(const State& state);
// The error completes "the file ...".
[[nodiscard]] Result<State> parse_state(std::string_view text);

}  // namespace penstock::file
