#pragma once

#include <functional>

#include "sink/checkpoint.h"

namespace penstock {

// As `find_foreign_checkpoints`.
using LogCheck = std::function<Result<std::vector<Partition>>(const Checkpoints&, Deadline)>;

// A `CheckpointBatch` whose updates write_once() keeps up to date, even if the write fails.
struct CheckpointWrite {
  Batch batch;
  std::span<CheckpointUpdate> updates;
  std::span<const DeadLetter* const> letters;
};

// Gets the records into the sink once. It claims the partitions that are new, and leaves out the
// records that the sink has already, as after a commit whose response was lost. It fails as `stale`
// only after it has marked an update as fenced, and as `fatal` if a checkpoint would hide a loss.
[[nodiscard]] WriteResult write_once(CheckpointWriter& writer, const CheckpointWrite& write,
                                     const LogCheck& check_logs, Deadline deadline);

}  // namespace penstock
