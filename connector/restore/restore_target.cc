#include "restore/restore_target.h"

namespace penstock {
namespace {

SinkContext context_for_restore(const Plan& plan) {
  SinkContext context = plan.sink_context();
  // The replay history is about dead letters.
  context.replay_events = [](const CheckpointBatch& /*batch*/) {
    return std::vector<ReplayEvent>{};
  };
  return context;
}

}  // namespace

RestoreTarget::RestoreTarget(const std::shared_ptr<const Plan>& plan,
                             std::unique_ptr<DeadLetterWriter> letters,
                             const std::atomic<bool>& stops)
    : reporter_(plan->log),
      runner_(plan, context_for_restore(*plan), std::move(letters), reporter_, stops) {}

Offset RestoreTarget::deliver(std::span<const std::shared_ptr<Chunk>> chunks) {
  const Partition& partition = chunks.front()->partition;
  return runner_
      .deliver({{partition,
                 {chunks.front()->start, chunks.back()->end, {chunks.begin(), chunks.end()}}}})
      .at(partition);
}

}  // namespace penstock
