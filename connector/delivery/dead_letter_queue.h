#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "delivery/health.h"
#include "delivery/partition_state.h"

namespace penstock {

// Dead letters that one thread is writing.
class DeadLetterBatch {
 public:
  [[nodiscard]] std::span<const DeadLetter* const> letters() const { return view_; }

 private:
  friend class DeadLetterQueue;
  struct Letter {
    PartitionState* state = nullptr;
    DeadLetter content;
  };

  std::vector<Letter> letters_;
  std::vector<const DeadLetter*> view_;
  Health::WriteNumber write_ = 0;
};

// Dead letters until they are durable. Each holds its partition's commit back. Every failure is an
// outage, since a letter has nowhere else to go. Only delivery/ uses it.
class DeadLetterQueue {
 public:
  DeadLetterQueue(const RetryPolicy& policy, DeliveryObserver& observer, uint64_t seed)
      : observer_(observer), health_(nullptr, policy, observer, seed) {}

  [[nodiscard]] bool has_room() const { return waiting_.size() < largest_batch; }
  void push(PartitionState& state, DeadLetter letter);

  [[nodiscard]] std::optional<TimePoint> due() const;
  std::unique_ptr<DeadLetterBatch> take(TimePoint now);
  void settle(DeadLetterBatch& letter_batch, std::span<const SinkResult<>> results, TimePoint now);

  // Drops the letters that may no longer be sent.
  void purge();

  [[nodiscard]] bool is_writing() const { return is_writing_; }
  [[nodiscard]] const Health& health() const { return health_; }

 private:
  static constexpr size_t largest_batch = 1000;

  DeliveryObserver& observer_;
  Health health_;
  std::deque<DeadLetterBatch::Letter> waiting_;
  bool is_writing_ = false;
};

}  // namespace penstock
