#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "delivery/flow.h"
#include "delivery/policy.h"

namespace penstock {

// The items that wait for one sink. It hands them out in batches, and holds a strand back while
// earlier items of it are out, which is what keeps the order. Any free lane takes any ready
// strand, so one that is being retried holds up no other.
class SinkQueue {
 public:
  explicit SinkQueue(const SinkPolicy& policy) : policy_(policy) {}

  // How many items are queued or out in the strand that `item` would join.
  [[nodiscard]] size_t strand_length(const Track& track, const Item& item) const;

  // `entry` must stay where it is until it is given back or purged.
  void push(Track& track, Entry& entry, TimePoint now);

  // When take() will have a batch. With `hurry`, it does not wait for one to fill.
  [[nodiscard]] std::optional<TimePoint> due(bool hurry) const;
  std::vector<Entry*> take(TimePoint now);
  // Call for each entry taken, once it needs no more tries. Its strand may be gone afterwards.
  void give_back(const Entry& entry);

  // Drops what a released flow has queued. Call unlist_released() after the last one.
  void purge(Track& track);
  void unlist_released();

  [[nodiscard]] bool empty() const { return queued_ == 0; }

 private:
  [[nodiscard]] uint64_t strand_key(const Item& item) const {
    return policy_.order == Order::key ? item.key_hash : 0;
  }
  [[nodiscard]] bool fits(const std::vector<Entry*>& batch, size_t bytes, const Entry& entry) const;
  Entry& pop(Strand& strand);
  void list_if_ready(Strand& strand);

  const SinkPolicy& policy_;
  std::deque<Strand*> ready_;
  size_t queued_ = 0;
  size_t queued_bytes_ = 0;
  // No queued item is older, unless a full batch has left it behind.
  TimePoint filling_since_;
};

}  // namespace penstock
