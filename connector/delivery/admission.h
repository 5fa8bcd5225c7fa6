#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <vector>

#include "delivery/dead_letter_queue.h"
#include "delivery/sink_scheduler.h"

namespace penstock {

// Lets accepted records through to the sinks' queues. A record goes to all its sinks or to none,
// and only while each has room, so no sink gets further ahead than a drain can make up for.
// Partitions take turns. Only delivery/ uses it.
class Admission {
 public:
  // Gets the records that failed before they reached a sink.
  class Owner {
   public:
    // Comes first. `in_a_row` counts the failures of one component, including this one. The owner
    // may halt, and the record is then admitted only if the drain needs it.
    virtual void count_rejection(PartitionState& state, const DeadLetter& letter,
                                 size_t in_a_row) = 0;
    // Must keep the commit below the record from now on.
    virtual void queue_rejection(PartitionState& state, const DeadLetter& letter) = 0;

   protected:
    ~Owner() = default;
  };

  Admission(std::deque<SinkScheduler>& schedulers, const DeadLetterQueue& letters, Owner& owner)
      : schedulers_(schedulers), letters_(letters), owner_(owner) {}

  // Gives the partition its next chunk, which waits for admit().
  void add(PartitionState& state, std::unique_ptr<ProcessedChunk> chunk);
  // Admits all that the sinks have room for.
  void admit(TimePoint now);
  void forget_released();
  // The most that any one component has rejected since it last passed a record.
  [[nodiscard]] size_t rejected_in_a_row() const {
    return rejected_in_a_row_.empty() ? 0 : std::ranges::max(rejected_in_a_row_);
  }

 private:
  // Both return whether they have admitted anything.
  bool admit_partition(PartitionState& state, TimePoint now);
  bool admit_record(PartitionState& state, AcceptedChunk& chunk, Offset offset, TimePoint now);

  std::deque<SinkScheduler>& schedulers_;
  const DeadLetterQueue& letters_;
  Owner& owner_;
  // The partitions that have a chunk to admit, longest waiting first.
  std::list<PartitionState*> waiting_;
  // For each component.
  std::vector<size_t> rejected_in_a_row_;
};

}  // namespace penstock
