#include "delivery/retry_rule.h"

namespace penstock {

RetryDecision decide_retry(const RetryPolicy& policy, Health& health, Attempts& attempts,
                           const Failure& failure, bool is_single_record, TimePoint now) {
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
