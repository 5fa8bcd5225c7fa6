#include "delivery/retry_rule.h"

namespace penstock {

RetryDecision decide_retry(const RetryPolicy& policy, Health& health, Attempts& attempts,
                           const Failure& failure, bool is_single_record, bool can_send_fewer,
                           TimePoint now) {
  constexpr int most_overloads = 4;
  if (failure.is_overload && can_send_fewer && !failure.wait && !health.is_down() &&
      attempts.overloads < most_overloads) {
    health.inconclusive(attempts.write);
    const int earlier = attempts.overloads++;
    return {.backoff = earlier == 0 ? Duration{0} : health.backoff(earlier)};
  }
  const bool is_outage = health.means_outage(attempts.failed_writes, failure);
  if (is_single_record && may_blame_record(failure) &&
      (!is_outage || attempts.counted_failures == 0))
    ++attempts.counted_failures;
  if (is_outage) {
    health.failed(attempts.write, failure, now);
    return {.is_outage = true,
            .gives_up = policy.dead_letter_after_outage && health.is_overdue(now)};
  }
  health.inconclusive(attempts.write);
  if (attempts.counted_failures >= policy.attempts) {
    health.give_up_on(attempts.failed_writes, attempts.counted_failures);
    return {.gives_up = true};
  }
  return {.backoff = is_single_record ? health.backoff(attempts.counted_failures) : Duration{0}};
}

}  // namespace penstock
