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
  Checkpointer(const SinkPolicy& policy, bool encloses_letters, DeliveryObserver& observer)
      : policy_(policy), encloses_letters_(encloses_letters), observer_(observer) {}

  void open(Track& track);
  void forget_released();

  // The tracks with nothing queued that need a write all the same, their markers made ready.
  std::vector<Track*> idle_tracks(TimePoint now);

  // Gives the job's current piece its advances. False if it must wait for a dead letter.
  bool plan(Job& job, TimePoint now) const;
  // Takes note of what the write has stored, which a failed one may have done too.
  void note(const Job& job, bool has_worked, TimePoint now);

 private:
  // `lacking` is the first offset that the sink would then still have to get.
  [[nodiscard]] Offset furthest(const Track& track, std::optional<Offset> lacking) const;
  void note_letters(Flow& flow, Offset stored);

  const SinkPolicy& policy_;
  bool encloses_letters_;
  DeliveryObserver& observer_;
  std::vector<Track*> tracks_;
};

}  // namespace penstock
