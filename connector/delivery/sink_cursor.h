#pragma once

#include <optional>
#include <unordered_map>

#include "delivery/offset_tracker.h"
#include "sink/checkpoint.h"

// What one sink has of one partition. Only that sink's `SinkScheduler`, with its queue and its
// checkpointer, changes it. Only delivery/ uses it.
namespace penstock {

class PartitionState;
struct SinkCursor;
struct OrderedQueue;

// An item on its way to its sink.
struct QueuedItem {
  const Item* item = nullptr;
  Offset offset = 0;
  OrderedQueue* queue = nullptr;
  QueuedItem* next = nullptr;
  OffsetTracker::Ticket ticket = 0;
  // The sink has accepted it. A sink with checkpoints may only have staged it.
  bool is_written = false;

  // See `CheckpointState::marker`.
  [[nodiscard]] bool is_marker() const { return offset < 0; }
};

// Items that must reach their sink in order: a partition's, or one key's.
struct OrderedQueue {
  SinkCursor* cursor = nullptr;
  uint64_t key = 0;
  QueuedItem* head = nullptr;
  QueuedItem* tail = nullptr;
  size_t queued = 0;
  // How many of its items are in jobs.
  size_t taken = 0;
  // It is in the `SinkQueue`'s list of those that are ready.
  bool is_listed = false;
};

// How far a sink with checkpoints is in one partition.
struct CheckpointState {
  [[nodiscard]] bool is_claimed() const { return stored.fence != 0; }

  Checkpoint stored;
  // Above `stored.next` while records are staged.
  Offset written = 0;
  // The highest target of any write, including those that failed.
  Offset attempted = 0;
  // See `CheckpointUpdate::may_skip`.
  bool may_skip = false;
  // As the claim found it. Its routing stays stored until the commit has caught up with it.
  Checkpoint claimed;
  std::optional<TimePoint> flush_by;
  TimePoint written_at;
  // Its staged records may have been published with those of another partition.
  bool may_have_moved = false;
  // A marker is queued in place of an item when the checkpoint needs a write and there are no
  // records to write it with: to claim it, to move it past records that the sink does not get or
  // has rejected, to flush, or to learn of a flush.
  QueuedItem marker;
};

struct SinkCursor {
  // The first offset that the sink may lack.
  [[nodiscard]] std::optional<Offset> lowest_lacking() const {
    return checkpoint ? checkpoint->stored.next : offsets.lowest_unfinished();
  }
  // Whether the sink's stored offset has passed the record.
  [[nodiscard]] bool has_stored(Offset offset) const {
    return checkpoint && offset < checkpoint->stored.next;
  }

  PartitionState* state = nullptr;
  size_t sink = 0;
  OffsetTracker offsets;
  std::unordered_map<uint64_t, OrderedQueue> queues;
  std::optional<CheckpointState> checkpoint;
  size_t in_flight = 0;
};

inline PartitionState& state_of(const QueuedItem& entry) { return *entry.queue->cursor->state; }

}  // namespace penstock
