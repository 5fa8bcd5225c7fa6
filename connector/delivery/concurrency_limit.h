#pragma once

#include <cstdint>
#include <optional>

#include "delivery/observer.h"

namespace penstock {

// How many requests to one destination may be in flight. With `concurrency: auto` it follows what
// the destination can take, by its refusals and its latency. It does no I/O and reads no clock. Not
// thread-safe.
//
// It works in rounds. A round ends when about as many of the requests that began in it have
// succeeded as the limit allows at once. The limit then rises, by a step that doubles, unless the
// latency shows a queue. A refusal lowers it at once, also by a step that doubles.
class ConcurrencyLimit {
 public:
  // Of one request.
  struct Ticket {
    uint64_t round = 0;
    TimePoint started;
    // The limit is automatic and was above 1, so a lower one may cure a refusal.
    bool can_send_fewer = false;
  };

  ConcurrencyLimit(const SinkPolicy& policy, DeliveryObserver& observer);

  [[nodiscard]] size_t value() const { return limit_; }
  [[nodiscard]] size_t in_flight() const { return in_flight_; }
  // A fixed limit is kept by the number of threads.
  [[nodiscard]] bool is_reached() const {
    return policy_.has_auto_concurrency && in_flight_ >= limit_;
  }

  Ticket start(TimePoint now);
  // Call once for each ticket. `failure` is null for a success.
  void finish(const Ticket& ticket, const Failure* failure, TimePoint now);

 private:
  // A round that was followed by a lower limit, to see whether the latency falls with it.
  struct Trial {
    size_t limit = 0;
    double latency = 0;
  };

  void note_success(const Ticket& ticket, TimePoint now);
  void note_refusal(const Ticket& ticket, Duration wait);
  [[nodiscard]] size_t limit_after_round();
  void begin_round(size_t limit);

  const SinkPolicy& policy_;
  DeliveryObserver& observer_;
  size_t limit_;
  size_t in_flight_ = 0;

  uint64_t round_ = 0;
  size_t samples_ = 0;
  double sampled_seconds_ = 0;
  bool was_reached_ = false;

  // In seconds: the mean of the last round, and the mean without a queue.
  double latency_ = 0;
  std::optional<double> base_latency_;
  std::optional<Trial> trial_;
  int rounds_since_trial_ = 0;

  size_t rise_;
  size_t fall_ = 1;
  // The limit of the last round that ended without a refusal.
  size_t proven_limit_;
  // How many requests must succeed before the limit may rise.
  size_t successes_owed_ = 0;
};

}  // namespace penstock
