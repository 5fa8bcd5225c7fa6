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
  // Relative to the state folder. Once the file is gone from there, the rename is done.
  std::string from;
  // Relative to `Layout::root`.
  std::string to;
};

// Files that several partitions share are published by a transaction.
struct Condition {
  std::string transaction;
  // It holds instead, unless that transaction is committed.
  Checkpoint otherwise;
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
  std::optional<Condition> condition;
};

[[nodiscard]] std::string to_text(const State& state);
// The error's text is written to follow the file's name, as in "is damaged".
[[nodiscard]] Result<State> parse_state(std::string_view text);
// Throws a fatal `DiskError`, which calls the file `name`.
[[nodiscard]] State parse_state_or_throw(std::string_view text, const std::string& name);

[[nodiscard]] std::optional<Checkpoint> checkpoint_of(const std::optional<State>& state);

// What a state with a condition stands for, once its transaction is decided.
[[nodiscard]] State resolved(State state, bool is_committed);

// A transaction's decision is a state in a folder of its own, and the first to write it wins. The
// member that commits lists the shared files in it. The next owner of a partition writes an empty
// one to abort.
inline constexpr std::string_view transactions_folder = ".transactions";
[[nodiscard]] inline State commit_decision() { return {.checkpoint = {.next = 1}}; }
[[nodiscard]] inline bool is_commit(const std::optional<State>& decision) {
  return decision && decision->checkpoint.next == 1;
}

}  // namespace penstock::file
