#pragma once

#include "delivery/health.h"

// The one rule by which sinks, look-ups and the schema registry retry. It does no I/O.
namespace penstock {

// The tries of one batch or call.
struct Attempts {
  // The try that is in flight, or was last.
  Health::WriteNumber write = 0;
  int tries = 0;
  // The failures that count towards `retry.attempts`. A whole outage counts as at most one.
  int counted_failures = 0;
  Health::FailedWrites failed_writes;
  // Those that were put down to too high a concurrency.
  int overloads = 0;
};

struct RetryDecision {
  // The failure is the destination's, and `Health` now times the next try.
  bool is_outage = false;
  // There will be no other try, so the work's records become dead letters.
  bool gives_up = false;
  // How long this work waits before its next try.
  Duration backoff{0};
};

// Whether a record can be the cause of the failure.
[[nodiscard]] inline bool may_blame_record(const Failure& failure) {
  return !failure.blameless && !failure.wait;
}

// Decides what follows a failure that is not a plain rejection, and tells `health` of it. Only work
// that is a single record uses up its attempts, since a batch is split first. With
// `can_send_fewer`, an overload is left to the `ConcurrencyLimit`, unless this work keeps meeting
// one.
[[nodiscard]] RetryDecision decide_retry(const RetryPolicy& policy, Health& health,
                                         Attempts& attempts, const Failure& failure,
                                         bool is_single_record, bool can_send_fewer, TimePoint now);

}  // namespace penstock
