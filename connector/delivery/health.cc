#include "delivery/health.h"

#include <algorithm>
#include <cmath>

namespace penstock {

std::optional<TimePoint> Health::next_write() const {
  if (!is_down()) return quiet_until_;
  if (probe_) return std::nullopt;
  return std::max(quiet_until_, next_probe_);
}

Health::WriteNumber Health::start_write() {
  ++latest_write_;
  if (is_down()) probe_ = latest_write_;
  return latest_write_;
}

void Health::answered(WriteNumber write, TimePoint now) {
  latest_answer_ = std::max(latest_answer_, write);
  transient_in_a_row_ = 0;
  if (!down_since_ || write <= outage_mark_) return;
  observer_.on_recovery(sink_, std::chrono::floor<Duration>(now - *down_since_));
  forget_outage();
}

void Health::inconclusive(WriteNumber write) {
  if (probe_ == write) probe_.reset();
}

void Health::failed(WriteNumber write, const Failure& failure, TimePoint now) {
  if (failure.wait) quiet_until_ = std::max(quiet_until_, now + *failure.wait);
  if (down_since_ && probe_ != write) return;
  if (!down_since_) {
    down_since_ = now;
    outage_mark_ = latest_write_;
  }
  probe_.reset();
  last_failure_ = failure;
  // Once the wait is over, writes that fail are dead letters, and need no pause between them.
  next_probe_ = is_overdue(now) ? now : now + backoff(++failed_probes_);
  observer_.on_outage(sink_, failure, std::chrono::ceil<Duration>(now - *down_since_));
  next_probe_ = std::min(next_probe_, std::max(now, *down_since_ + policy_.outage));
}

bool Health::count_transient(int failures) {
  constexpr int outage_threshold = 10;
  transient_in_a_row_ = std::min(transient_in_a_row_ + failures, outage_threshold);
  return transient_in_a_row_ == outage_threshold;
}

bool Health::means_outage(FailedWrites& failed_writes, const Failure& failure) {
  const bool others_work = answered_since(failed_writes.last_failure);
  const bool others_have_worked = answered_since(failed_writes.first_failure);
  failed_writes.last_failure = latest_write_;
  if (!failed_writes.first_failure) failed_writes.first_failure = failed_writes.last_failure;

  if (failure.blameless || failure.wait) return true;
  if (failure.verdict == Verdict::unavailable || is_down()) return !others_work;
  // Several bad records that each hold up their partition would otherwise pass for an outage.
  return !others_have_worked && count_transient();
}

void Health::give_up_on(FailedWrites& failed_writes, int counted_failures) {
  // Its failures were left out of the count, but the next record's must add to them.
  if (answered_since(failed_writes.first_failure)) count_transient(counted_failures);
  failed_writes = {};
}

std::string Health::why_to_stop(const std::string& stuck_record, std::string_view way_past) const {
  return fmt::format(
      "{} has been unavailable for {}: {}. {}Repair it or raise retry.outage", sink_->title,
      format_duration(policy_.outage), last_failure_.message,
      stuck_record.empty()
          ? ""
          : fmt::format("It never took record {}; if that record is at fault, {} moves past it. ",
                        stuck_record, way_past));
}

void Health::forget_outage() {
  down_since_.reset();
  probe_.reset();
  failed_probes_ = 0;
}

Duration Health::backoff(int failures) {
  const auto longest = static_cast<double>(policy_.max_backoff.count());
  const double doubled =
      std::ldexp(static_cast<double>(policy_.backoff.count()), std::clamp(failures - 1, 0, 40));
  const double jitter = std::uniform_real_distribution{0.8, 1.2}(random_);
  return Duration{std::llround(std::min(std::min(doubled, longest) * jitter, longest))};
}

}  // namespace penstock
