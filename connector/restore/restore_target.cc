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
    : stops_(stops),
      reporter_(plan->log),
      engine_(plan, context_for_restore(*plan), std::move(letters), reporter_, memory_,
              {.on_progress = [this] { wakeup_.signal(); },
               .on_failure = std::bind_front(&RestoreTarget::halt, this)}) {
  engine_.start();
}

Offset RestoreTarget::deliver(std::span<const std::shared_ptr<Chunk>> chunks) {
  using namespace std::chrono_literals;
  const Epoch epoch{++last_epoch_};
  const Engine::Epochs epochs{&epoch, 1};
  const Offset end = chunks.back()->end;
  engine_.open(epoch, {chunks.front()->partition, chunks.front()->start});
  engine_.flush_at(epoch, end);
  for (const auto& chunk : chunks) {
    chunk->charge = {memory_, chunk->bytes()};
    engine_.submit(epoch, chunk);
  }
  std::optional<Deadline> stop_by;
  for (TimePoint now = Clock::now(); now < stop_by.value_or(TimePoint::max()); now = Clock::now()) {
    if (auto reason = engine_.tick(now, stop_by.has_value())) halt(std::move(*reason));
    if (stops_) halt("interrupted");
    if (!stop_by && !status()) stop_by = now + engine_.plan()->shutdown_limit;
    if (stop_by) engine_.drain(epoch, Delivery::Leaving::stop);
    if (stop_by ? engine_.all_drained(epochs) : engine_.committable(epochs).front() >= end) break;
    engine_.notice_freed_memory();
    wakeup_.wait_until(now + 10ms);
  }
  return engine_.release(epochs).front();
}

void RestoreTarget::halt(std::string reason) {
  const std::scoped_lock lock{mutex_};
  if (status_) status_ = std::unexpected(std::move(reason));
}

Result<> RestoreTarget::status() const {
  const std::scoped_lock lock{mutex_};
  return status_;
}

}  // namespace penstock
