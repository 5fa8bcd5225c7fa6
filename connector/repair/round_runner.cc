#include "repair/round_runner.h"

#include <algorithm>

namespace penstock {

RoundRunner::RoundRunner(std::shared_ptr<const Plan> plan, const SinkContext& context,
                         std::unique_ptr<DeadLetterWriter> letters, Reporter& reporter,
                         const std::atomic<bool>& stops,
                         std::function<void(ProcessedChunk&)> filter_items)
    : stops_(stops),
      engine_(std::move(plan), context, std::move(letters), reporter, memory_,
              {.on_progress = [this] { wakeup_.signal(); },
               .on_failure = std::bind_front(&RoundRunner::halt, this),
               .filter_items = std::move(filter_items)}) {
  engine_.start();
}

Offsets RoundRunner::deliver(const std::map<Partition, Range>& round) {
  using namespace std::chrono_literals;
  std::vector<Epoch> epochs;
  std::vector<Offset> ends;
  for (const auto& [partition, range] : round) {
    const Epoch epoch = epochs.emplace_back(Epoch{++last_epoch_});
    ends.push_back(range.end);
    engine_.open(epoch, {partition, range.start});
    engine_.flush_at(epoch, range.end);
    for (const auto& chunk : range.chunks) {
      chunk->charge = {memory_, chunk->bytes()};
      engine_.submit(epoch, chunk);
    }
  }
  std::optional<Deadline> stop_by;
  for (TimePoint now = Clock::now(); now < stop_by.value_or(TimePoint::max()); now = Clock::now()) {
    if (auto reason = engine_.tick(now, stop_by.has_value())) halt(std::move(*reason));
    if (stops_) halt("interrupted");
    if (!stop_by && !status()) {
      stop_by = now + engine_.plan()->shutdown_limit;
      for (const Epoch epoch : epochs) engine_.drain(epoch, Delivery::Leaving::stop);
    }
    if (stop_by ? engine_.all_drained(epochs)
                : std::ranges::equal(engine_.committable(epochs), ends, std::greater_equal{}))
      break;
    engine_.notice_freed_memory();
    wakeup_.wait_until(now + 10ms);
  }
  const std::vector<Offset> released = engine_.release(epochs);
  Offsets finished;
  for (const auto& [partition, range] : round)
    finished.emplace(partition, released[finished.size()]);
  return finished;
}

void RoundRunner::halt(std::string reason) {
  const std::scoped_lock lock{mutex_};
  if (status_) status_ = std::unexpected(std::move(reason));
}

Result<> RoundRunner::status() const {
  const std::scoped_lock lock{mutex_};
  return status_;
}

}  // namespace penstock
