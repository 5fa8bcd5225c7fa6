#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aws/bucket.h"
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
  // In a bucket, these take the place of the renames.
  std::vector<aws::Upload> uploads;
  std::string writer;
};

[[nodiscard]] std::string to_text(const State& state);
// The error's text is written to follow the file's name, as in "is damaged".
[[nodiscard]] Result<State> parse_state(std::string_view text);

// The checkpoint that a claim stores, given the state that it has found.
[[nodiscard]] Checkpoint claimed_checkpoint(const std::optional<State>& found,
                                            const CheckpointUpdate& claim, bool is_exactly_once);
// The one that a reset to `offset` stores.
[[nodiscard]] Checkpoint reset_checkpoint(const Checkpoint& before, Offset offset);

}  // namespace penstock::file
