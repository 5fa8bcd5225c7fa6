#include "runtime/committer.h"

namespace penstock {

void Committer::track(const Partition& partition, Offset finished, std::optional<Offset> stored) {
  partitions_[partition] = {finished, stored};
  // The answer to an earlier commit says nothing about this position.
  if (in_flight_) in_flight_->erase(partition);
  if (stored) return;
  without_start_.insert(partition);
  hurry();
}

void Committer::forget(const Partition& partition) {
  partitions_.erase(partition);
  without_start_.erase(partition);
}

bool Committer::is_due(TimePoint now) const {
  return !in_flight_ && now >= not_before_ && (is_hurried_ || now >= sent_at_ + interval_);
}

Offsets Committer::send(TimePoint now) {
  Offsets offsets;
  Offsets by_sink;
  for (auto& [partition, progress] : partitions_) {
    if (progress.stored == progress.finished) continue;
    if (sink_commits_ && progress.stored) {
      progress.stored = by_sink[partition] = progress.finished;
    } else {
      offsets.emplace(partition, progress.finished);
    }
  }
  if (!offsets.empty() && !source_.commit(offsets)) {
    not_before_ = now + std::chrono::milliseconds{10};
    return by_sink;
  }
  if (!offsets.empty()) in_flight_ = std::move(offsets);
  sent_at_ = now;
  is_hurried_ = false;
  return by_sink;
}

Offsets Committer::on_answer(const Source::Committed& answer, TimePoint now) {
  Offsets offsets = std::exchange(in_flight_, std::nullopt).value_or(Offsets{});
  if (!answer.result) {
    not_before_ = now + std::chrono::milliseconds{100};
    is_hurried_ = answer.worth_retrying;
    if (!answer.worth_retrying) refused_at_ = sent_at_;
    if (answer.met_rebalance) {
      throttle_.write(LogLevel::info, "a commit met a rebalance, and is sent again");
      return {};
    }
    ++failures_;
    throttle_.write(
        LogLevel::warn,
        fmt::format(
            "a commit failed: {}. Nothing is lost, but records may repeat unless a later one works",
            answer.result.error()));
    return {};
  }
  for (const auto& [partition, offset] : offsets) {
    if (const auto found = partitions_.find(partition); found != partitions_.end())
      found->second.stored = offset;
    without_start_.erase(partition);
  }
  return offsets;
}

bool Committer::is_stored(const Partition& partition) const {
  const auto found = partitions_.find(partition);
  return found == partitions_.end() || found->second.stored == found->second.finished;
}

}  // namespace penstock
