#pragma once

#include <atomic>

#include "repair/replay_round.h"

namespace penstock {

// Has the plan's sinks take records that lie below their stored offsets, and leave those alone.
void adapt_to_replay(Plan& plan);

// Ends a transaction that a dead replay has left open, if the plan's sink has such.
[[nodiscard]] Result<> fence_earlier_replays(const Plan& plan);

// Runs the records through an adapted plan, with its retries and dead letters. Once `stops` is set,
// it finishes what is begun.
[[nodiscard]] Result<std::unique_ptr<ReplayTarget>> make_pipeline_target(
    std::shared_ptr<const Plan> plan, ReplayRun run, const std::atomic<bool>& stops);

// Produces the records to `topic`, or if that is empty to the partitions that they came from.
[[nodiscard]] std::unique_ptr<ReplayTarget> make_topic_target(const Plan& plan, std::string topic);

}  // namespace penstock
