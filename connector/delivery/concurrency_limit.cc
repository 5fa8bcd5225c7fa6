#include "delivery/concurrency_limit.h"

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t first_limit = 4;
// The mean latency of fewer requests is mostly noise.
constexpr size_t fewest_samples = 16;
// A latency of this many times the base means that requests wait in a queue.
constexpr double queue_factor = 1.5;
constexpr double trial_factor = 0.7;
// The base may itself have been measured in a queue, so it is put to the test this often.
constexpr int rounds_between_trials = 64;
// So that looking for more capacity gets half a percent of the requests refused.
constexpr size_t successes_per_refusal = 200;
// Likewise for the pause after a Retry-After, which may take a twentieth of the time.
constexpr double work_per_pause = 20;
constexpr Duration longest_counted_pause = std::chrono::seconds{15};

}  // namespace

ConcurrencyLimit::ConcurrencyLimit(const SinkPolicy& policy, DeliveryObserver& observer)
    : policy_(policy),
      observer_(observer),
      limit_(policy.has_auto_concurrency ? std::min(first_limit, policy.concurrency)
                                         : policy.concurrency),
      rise_(limit_),
      proven_limit_(limit_) {
  observer_.on_concurrency(policy_, limit_);
}

ConcurrencyLimit::Ticket ConcurrencyLimit::start(TimePoint now) {
  ++in_flight_;
  was_reached_ = was_reached_ || is_reached();
  return {round_, now, policy_.has_auto_concurrency && limit_ > 1};
}

void ConcurrencyLimit::finish(const Ticket& ticket, const Failure* failure, TimePoint now) {
  --in_flight_;
  if (!policy_.has_auto_concurrency) return;
  const size_t before = limit_;
  if (failure == nullptr) {
    note_success(ticket, now);
  } else if (failure->verdict == Verdict::unavailable) {
    note_refusal(ticket, failure->wait.value_or(Duration{0}));
  }
  if (limit_ != before) observer_.on_concurrency(policy_, limit_);
}

void ConcurrencyLimit::note_success(const Ticket& ticket, TimePoint now) {
  if (successes_owed_ > 0) --successes_owed_;
  if (ticket.round != round_) return;
  sampled_seconds_ += in_seconds(now - ticket.started);
  if (++samples_ < std::max(limit_, fewest_samples)) return;
  latency_ = sampled_seconds_ / static_cast<double>(samples_);
  proven_limit_ = limit_;
  fall_ = 1;
  begin_round(limit_after_round());
}

size_t ConcurrencyLimit::limit_after_round() {
  const auto trial = std::exchange(trial_, std::nullopt);
  // There is too little work to show what the destination can take.
  if (!was_reached_) return limit_;
  if (trial) {
    const double share = static_cast<double>(limit_) / static_cast<double>(trial->limit);
    const double change = latency_ / trial->latency;
    // A latency that stays as it was is the destination's own. One that has risen much says only
    // that the destination has changed meanwhile.
    if (change > (1 + share) / 2 && change < queue_factor) {
      base_latency_ = latency_;
      return trial->limit;
    }
  }
  if (++rounds_since_trial_ >= rounds_between_trials) base_latency_ = 0;
  if (base_latency_ && latency_ > queue_factor * *base_latency_ && limit_ > 1) {
    trial_ = {limit_, latency_};
    rounds_since_trial_ = 0;
    rise_ = 1;
    return static_cast<size_t>(static_cast<double>(limit_) * trial_factor);
  }
  base_latency_ = limit_ == 1 ? latency_ : std::min(base_latency_.value_or(latency_), latency_);
  if (successes_owed_ > 0) return limit_;
  const size_t rise = std::exchange(rise_, std::min(2 * rise_, policy_.concurrency));
  return std::min(limit_ + std::min(rise, limit_), policy_.concurrency);
}

void ConcurrencyLimit::note_refusal(const Ticket& ticket, Duration wait) {
  // The destination has not refused those that are still in flight.
  const size_t accepted = std::clamp<size_t>(in_flight_, 1, limit_);
  if (ticket.round == round_) {
    const size_t fall = std::exchange(fall_, std::min(2 * fall_, policy_.concurrency));
    begin_round(std::min(accepted, limit_ - std::min(fall, limit_ / 2)));
  } else {
    limit_ = accepted;
  }
  trial_.reset();
  rise_ = 1;
  // A long fall has probably gone too far, so the limit may rise again at once.
  const bool is_near_capacity = 4 * limit_ >= 3 * proven_limit_;
  const double rate = latency_ > 0 ? static_cast<double>(limit_) / latency_ : 0;
  const double pause = in_seconds(std::min(wait, longest_counted_pause));
  successes_owed_ = is_near_capacity
                        ? successes_per_refusal + static_cast<size_t>(work_per_pause * pause * rate)
                        : 0;
}

void ConcurrencyLimit::begin_round(size_t limit) {
  limit_ = limit;
  ++round_;
  samples_ = 0;
  sampled_seconds_ = 0;
  was_reached_ = false;
}

}  // namespace penstock
