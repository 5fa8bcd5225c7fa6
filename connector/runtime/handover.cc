#include "runtime/handover.h"

namespace penstock {

Handover::Handover(std::vector<Partition> partitions, Delivery::Leaving why, Duration limit,
                   AssignedPartitions& assigned_partitions, Committer& committer)
    : partitions_(std::move(partitions)),
      limit_(limit),
      assigned_(assigned_partitions),
      committer_(committer),
      deadline_(Clock::now() + limit) {
  assigned_.drain(partitions_, why);
}

std::optional<Result<>> Handover::advance(TimePoint now) {
  if (!released_at_) {
    const Duration kept_for_commit = std::min<Duration>(limit_ / 5, std::chrono::seconds{2});
    is_drained_ = assigned_.drained(partitions_);
    if (!is_drained_ && now < deadline_ - kept_for_commit) return std::nullopt;
    is_cut_short_ = assigned_.will_repeat(partitions_);
    for (const auto& [partition, offset] : assigned_.release(partitions_))
      committer_.advance(partition, offset);
    released_at_ = now;
  }
  const bool is_stored = std::ranges::all_of(
      partitions_, [this](const Partition& each) { return committer_.is_stored(each); });
  if (!is_stored && now < deadline_ && committer_.refused_at() < *released_at_) {
    committer_.hurry();
    return std::nullopt;
  }
  for (const Partition& partition : partitions_) committer_.forget(partition);
  if (!is_stored) {
    return fail(
        "the last commit did not get through{}. Nothing is lost, but records since the one before "
        "will repeat",
        now < deadline_ ? ""
                        : fmt::format(" within limits.shutdown ({})", format_duration(limit_)));
  }
  if (!is_drained_) {
    return fail(
        "a sink did not finish within limits.shutdown ({}). What was finished is committed and "
        "nothing is "
        "lost, but some records will repeat",
        format_duration(limit_));
  }
  if (is_cut_short_) {
    return fail(
        "a sink that is down was not waited for. Nothing is lost, but some records will repeat");
  }
  return Result<>{};
}

}  // namespace penstock
