#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "delivery/observer.h"

namespace penstock {

struct Outage {
  TimePoint since;
  std::string message;
};

// Whether a destination is up, and if not, when to try it next. During an outage one write at a
// time goes out, as the probe.
class Health {
 public:
  // Counts writes as they start.
  using WriteNumber = uint64_t;
  // Of one piece of work: the latest write to have started when it first failed, and when it last
  // did.
  struct FailedWrites {
    std::optional<WriteNumber> first_failure;
    std::optional<WriteNumber> last_failure;
  };

  // `sink` is null for the dead-letter topic.
  Health(const SinkPolicy* sink, const RetryPolicy& policy, DeliveryObserver& observer,
         uint64_t seed)
      : sink_(sink), policy_(policy), observer_(observer), random_(seed) {}

  // The earliest time for another write. Empty while a probe is out.
  [[nodiscard]] std::optional<TimePoint> next_write() const;

  WriteNumber start_write();
  // Each write ends with one of these three.
  // The destination took the write, or rejected it on its merits.
  void answered(WriteNumber write, TimePoint now);
  // It says nothing of the destination, as when a failure is put down to the records.
  void inconclusive(WriteNumber write);
  // The failure is put down to the destination.
  void failed(WriteNumber write, const Failure& failure, TimePoint now);

  // Whether the failure is the destination's and not the work's, by how other writes have fared.
  bool means_outage(FailedWrites& failed_writes, const Failure& failure);
  // The work has used up its tries.
  void give_up_on(FailedWrites& failed_writes, int counted_failures);
  // For an outage that is overdue. `stuck_record` may be empty; `way_past` is how to skip it.
  [[nodiscard]] std::string why_to_stop(const std::string& stuck_record,
                                        std::string_view way_past) const;

  // Ends an outage that has nothing left to probe with.
  void forget_outage();

  [[nodiscard]] bool is_down() const { return down_since_.has_value(); }
  [[nodiscard]] std::optional<Outage> outage() const {
    return down_since_ ? std::optional{Outage{*down_since_, last_failure_.message}} : std::nullopt;
  }
  [[nodiscard]] bool is_overdue(TimePoint now) const {
    return down_since_ && now - *down_since_ >= policy_.outage;
  }
  [[nodiscard]] const Failure& last_failure() const { return last_failure_; }

  // The wait after so many failures: it doubles, with a fifth of jitter.
  Duration backoff(int failures);

 private:
  // Counts transient failures since the last answer. Returns whether they make an outage.
  bool count_transient(int failures = 1);
  // Whether a write that started after `mark` has been answered.
  [[nodiscard]] bool answered_since(std::optional<WriteNumber> mark) const {
    return mark && latest_answer_ > *mark;
  }

  const SinkPolicy* sink_;
  const RetryPolicy& policy_;
  DeliveryObserver& observer_;
  std::mt19937_64 random_;

  WriteNumber latest_write_ = 0;
  WriteNumber latest_answer_ = 0;
  int transient_in_a_row_ = 0;

  std::optional<TimePoint> down_since_;
  // Writes up to this one began before the outage, and say nothing about it.
  WriteNumber outage_mark_ = 0;
  std::optional<WriteNumber> probe_;
  int failed_probes_ = 0;
  TimePoint next_probe_;
  // From Retry-After. It holds even if another write succeeds meanwhile.
  TimePoint quiet_until_;
  Failure last_failure_;
};

}  // namespace penstock
