#pragma once

#include <vector>

#include "delivery/job.h"
#include "delivery/observer.h"

namespace penstock {

// For one sink with checkpoints: says how far each write may move them, and when they need a write
// of their own. A checkpoint passes a record only once the sink has it, needs it not, or its dead
// letter is durable. Only delivery/ uses it.
class Checkpointer {
 public:
  Checkpointer(const SinkPolicy& policy, const DeliveryPolicy& all, DeliveryObserver& observer);

  void open(SinkCursor& cursor) { cursors_.push_back(&cursor); }
  void forget_released();
  // While it is set, nothing stays staged once the sink has all that is admitted.
  void flush_all(bool flushes) { flushes_all_ = flushes; }

  // Makes the cursor's marker ready, if its checkpoint needs a write of its own. Requires that the
  // marker is neither queued nor in a job.
  [[nodiscard]] bool prepare_marker(SinkCursor& cursor, TimePoint now) const;
  // The cursors with nothing queued that need a write all the same, their markers made ready.
  [[nodiscard]] std::vector<SinkCursor*> idle_cursors(TimePoint now) const;

  // Gives the job's current piece its checkpoint updates. False if it must wait for a dead letter.
  bool plan(Job& job, TimePoint now) const;
  // Takes note of what the write has stored, which a failed one may have done too. Fails if a claim
  // shows that the pipeline must stop.
  [[nodiscard]] Result<> note(const Job& job, bool has_worked, TimePoint now);

 private:
  // `lacking` is the first offset that the sink would then still have to get.
  [[nodiscard]] Offset furthest(const SinkCursor& cursor, std::optional<Offset> lacking) const;
  [[nodiscard]] bool must_flush(const SinkCursor& cursor, Offset to, TimePoint now) const;
  [[nodiscard]] std::string routing_for(const SinkCursor& cursor) const;
  [[nodiscard]] Result<> note_claim_ahead(SinkCursor& cursor, const Checkpoint& stored);

  const SinkPolicy& policy_;
  const DeliveryPolicy& all_;
  // Empty unless the sink stores it.
  std::string routing_;
  DeliveryObserver& observer_;
  std::vector<SinkCursor*> cursors_;
  bool flushes_all_ = false;
};

}  // namespace penstock
