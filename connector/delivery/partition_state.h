#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>
#include <unordered_map>

#include "delivery/assignment.h"
#include "delivery/offset_tracker.h"
#include "delivery/policy.h"
#include "delivery/processed_chunk.h"

// The bookkeeping of one assignment of one partition. Only delivery/ uses it.
namespace penstock {

struct PartitionState;
struct SinkCursor;
struct OrderedQueue;

// An item on its way to its sink.
struct QueuedItem {
  const Item* item = nullptr;
  Offset offset = 0;
  OrderedQueue* queue = nullptr;
  QueuedItem* next = nullptr;
  OffsetTracker::Ticket ticket = 0;
  // The sink has accepted it. One with checkpoints may only have staged it.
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
  // Handed to a job and not yet back.
  size_t taken = 0;
  bool is_listed = false;
};

// How far a sink with checkpoints is in one partition.
struct CheckpointState {
  [[nodiscard]] bool is_claimed() const { return stored.fence != 0; }

  Checkpoint stored;
  // Above `stored.next` while records are staged.
  Offset written = 0;
  // How far any write was to move the checkpoint, even one that failed.
  Offset attempted = 0;
  // See `CheckpointUpdate::may_skip`.
  bool may_skip = false;
  // As the claim found it. Its routing stays stored until the commit has caught up with it.
  Checkpoint claimed;
  std::optional<TimePoint> flush_by;
  TimePoint written_at;
  // Stands in an empty ordered queue for a write without items: a claim, a move or a flush.
  QueuedItem marker;
};

// What one sink holds of one partition.
struct SinkCursor {
  // The first offset that the sink may lack.
  [[nodiscard]] std::optional<Offset> lowest_lacking() const {
    return checkpoint ? checkpoint->stored.next : offsets.lowest_unfinished();
  }

  PartitionState* state = nullptr;
  size_t sink = 0;
  OffsetTracker offsets;
  std::unordered_map<uint64_t, OrderedQueue> queues;
  std::optional<CheckpointState> checkpoint;
  size_t in_flight = 0;
};

struct PartitionState {
  // A processed chunk, and how far it has been let through to the sinks.
  struct AcceptedChunk {
    std::unique_ptr<ProcessedChunk> processed_chunk;
    // One for each admitted item, with room for all reserved.
    std::vector<QueuedItem> entries;
    size_t admitted_rejections = 0;

    // The offset of the first record that is not admitted.
    [[nodiscard]] Offset next_offset() const;
  };

  PartitionState(const DeliveryPolicy& policy, Assignment assignment);
  PartitionState(const PartitionState&) = delete;
  PartitionState& operator=(const PartitionState&) = delete;

  // The first offset that has not been let through to the sinks.
  [[nodiscard]] Offset admitted() const;
  // The first offset that is still needed in memory.
  [[nodiscard]] Offset processed() const;
  // The same, but no higher than any checkpoint.
  [[nodiscard]] Offset committable() const;

  // Frees the processed chunks that are finished.
  void trim();

  // In a drain, the last offset to finish. It never rises once the drain has begun, so what
  // may_send() has once refused can be dropped.
  [[nodiscard]] Offset drain_offset() const {
    return std::min(std::max(highest_delivered, highest_in_flight), commit_limit - 1);
  }
  [[nodiscard]] bool may_send(Offset offset) const {
    return !is_draining || (offset <= drain_offset() && !is_released && !is_fenced);
  }
  // Nothing from `offset` on will be committed, so sending more of it would only repeat it.
  void give_up_from(Offset offset);

  void begin_write(Offset offset) {
    ++in_flight;
    highest_in_flight = std::max(highest_in_flight, offset);
  }
  // Raise `highest_delivered` first, if the write has worked.
  void end_write() {
    if (--in_flight == 0) highest_in_flight = highest_delivered;
  }

  // See `Assignment`.
  const Partition partition;
  const Offset start;
  const bool follows_loss;
  // What a reload has brought, and the letters that have become durable since.
  PartitionHistory history;
  // Of what the reload has brought.
  const Offset history_end;

  std::deque<AcceptedChunk> processed_chunks;
  size_t admitted_chunks = 0;
  // The ends of the last processed chunk that was freed, that was admitted whole, and that was
  // accepted.
  Offset trimmed_end;
  Offset admitted_end;
  Offset accepted_end;
  std::vector<SinkCursor> cursors;
  // Of its dead letters that are not yet durable.
  std::multiset<Offset> letter_offsets;
  size_t letters_in_flight = 0;
  // Those that the sink writes itself.
  std::vector<DeadLetter> enclosed_letters;
  // Of the last processed chunk that was admitted whole.
  LogFingerprint log_fingerprint;
  // Staged records below it do not wait for their time.
  std::optional<Offset> flush_at;

  // The highest offset that a sink or the dead-letter topic has, or that is bound to get there.
  Offset highest_delivered = -1;
  // The highest offset of the writes in flight.
  Offset highest_in_flight = -1;
  Offset commit_limit = highest_offset;
  size_t in_flight = 0;
  // Its entries in jobs, and its letters. It must outlive them.
  size_t references = 0;
  bool is_draining = false;
  bool is_revoked = false;
  // Lanes read it without the lock.
  std::atomic<bool> is_released = false;
  // A sink has had another owner for the partition.
  bool is_fenced = false;
  // For a sink that is down.
  bool has_stopped_waiting = false;
  // Listed among the partitions with records to admit.
  bool is_waiting = false;
};

inline PartitionState& state_of(const QueuedItem& entry) { return *entry.queue->cursor->state; }

}  // namespace penstock
