#pragma once

#include "kafka/settings.h"
#include "sink/checkpoint.h"

// A checkpoint that was made from an earlier topic of the same name would skip the new one's
// records.
namespace penstock {

// Gives the partitions whose log cannot be the one that their checkpoint was made from. Blocking.
// A log that is too short is asked again after a pause, with as much time as the first try had.
[[nodiscard]] Result<std::vector<Partition>> find_foreign_checkpoints(
    const kafka::SourceSettings& source, const Checkpoints& checkpoints, Deadline deadline);

// How a write fails if that check does, and if it finds one.
[[nodiscard]] Failure cannot_compare_logs(const std::string& cause);
[[nodiscard]] Failure foreign_checkpoint(const Partition& partition, Offset stored,
                                         const std::string& remedy);

}  // namespace penstock
