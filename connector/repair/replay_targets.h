#pragma once

#include <atomic>

#include "repair/replay_round.h"

namespace penstock {

// Changes the plan so that its sinks accept records below their stored offsets, and do not move
// those offsets.
void adapt_to_replay(Plan& plan);

// Ends a transaction that a dead replay has left open, if the plan's sink uses Kafka transactions.
[[nodiscard]] Result<> fence_earlier_replays(const Plan& plan);

// Runs the records through the plan, with its retries and dead letters. Call `adapt_to_replay` on
// the plan first. Once `stops` is set, the target only finishes the records that it has begun.
[[nodiscard]] Result<std::unique_ptr<ReplayTarget>> make_pipeline_target(
    std::shared_ptr<const Plan> plan, ReplayRun run, const std::atomic<bool>& stops);

// Produces the records to `topic`, or if that is empty to the partitions that they came from.
[[nodiscard]] std::unique_ptr<ReplayTarget> make_topic_target(const Plan& plan, std::string topic);

}  // namespace penstock
