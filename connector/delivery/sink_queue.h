#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "delivery/partition_state.h"
#include "delivery/policy.h"

namespace penstock {

// The items that wait for one sink. It hands them out in batches, and holds an ordered queue back
// while earlier items of it are out, which is what keeps the order. Any free lane takes any ready
// ordered queue, so one that is being retried holds up no other.
class SinkQueue {
 public:
  explicit SinkQueue(const SinkPolicy& policy) : policy_(policy) {}

  // How many items are queued or out in the ordered queue that `item` would join.
  [[nodiscard]] size_t queue_length(const SinkCursor& cursor, const Item& item) const;

  // `entry` must stay where it is until it is given back or purged.
  void push(SinkCursor& cursor, QueuedItem& entry, TimePoint now);

  // Whether the partition has items queued and none out, and its marker is not queued. For a sink
  // with checkpoints, which has one ordered queue for each partition.
  [[nodiscard]] static bool is_between_batches(const SinkCursor& cursor);
  // Puts the cursor's marker before its queued items. Requires is_between_batches().
  void push_marker_first(SinkCursor& cursor, TimePoint now);

  // When take() will have a batch. With `hurry`, it does not wait for one to fill.
  [[nodiscard]] std::optional<TimePoint> due(bool hurry) const;
  std::vector<QueuedItem*> take(TimePoint now);
  // Call for each entry taken, once it needs no more tries. Its ordered queue may be gone
  // afterwards.
  void give_back(const QueuedItem& entry);

  // Drops what a released partition has queued. Call unlist_released() after the last one.
  void purge(SinkCursor& cursor);
  void unlist_released();

  [[nodiscard]] bool empty() const { return queued_ == 0; }

 private:
  [[nodiscard]] uint64_t queue_key(const Item& item) const {
    return policy_.order == Order::key ? item.key_hash : 0;
  }
  [[nodiscard]] bool fits(const std::vector<QueuedItem*>& batch, size_t bytes,
                          const QueuedItem& entry) const;
  QueuedItem& pop(OrderedQueue& queue);
  void list_if_ready(OrderedQueue& queue);

  const SinkPolicy& policy_;
  std::deque<OrderedQueue*> ready_;
  size_t queued_ = 0;
  size_t queued_bytes_ = 0;
  // No queued item is older, unless a full batch has left it behind.
  TimePoint filling_since_;
};

}  // namespace penstock
