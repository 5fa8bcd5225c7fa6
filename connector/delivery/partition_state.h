#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>

#include "delivery/assignment.h"
#include "delivery/policy.h"
#include "delivery/processed_chunk.h"
#include "delivery/sink_cursor.h"

namespace penstock {

// A processed chunk, and how much of it has been admitted to the sinks.
struct AcceptedChunk {
  // The offset of the first record that is not admitted.
  [[nodiscard]] Offset next_offset() const;

  std::unique_ptr<ProcessedChunk> processed;
  // One for each admitted item. Room for all is reserved, so that they never move.
  std::vector<QueuedItem> entries;
  size_t admitted_rejections = 0;
};

// One assignment of one partition: which records are unfinished, how far it may be committed, and
// what may still be sent. Not thread-safe, but for `released_flag`. Only delivery/ uses it.
class PartitionState {
 public:
  // It only ever moves down this list, and may skip phases.
  enum class Phase : uint8_t {
    running,
    draining,  // only records up to the drain offset are sent
    fenced,    // a sink has had another owner for the partition, so nothing is sent
    released,  // the assignment is over, and only jobs and dead letters in flight refer to it
  };

  PartitionState(const DeliveryPolicy& policy, Assignment assignment);
  PartitionState(const PartitionState&) = delete;
  PartitionState& operator=(const PartitionState&) = delete;

  // See `Assignment`.
  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] Offset start() const { return start_; }
  [[nodiscard]] bool follows_loss() const { return follows_loss_; }

  [[nodiscard]] std::span<SinkCursor> cursors() { return cursors_; }
  [[nodiscard]] std::span<const SinkCursor> cursors() const { return cursors_; }

  // Positions. Each is the first offset that has not come so far, and none is above the one before.

  // Workers have handed over the records below it.
  [[nodiscard]] Offset accepted() const { return accepted_end_; }
  // The records below it have been admitted to the sinks.
  [[nodiscard]] Offset admitted() const;
  // The records below it are written or staged, and are no longer needed in memory.
  [[nodiscard]] Offset processed() const;
  // The records below it are durable everywhere. This is the promise.
  [[nodiscard]] Offset committable() const;

  // Chunks.

  // Requires the chunk that follows the last one. It leaves out what a reload's history has.
  void accept(std::unique_ptr<ProcessedChunk> chunk);
  // The first chunk that is not wholly admitted, or null.
  [[nodiscard]] AcceptedChunk* chunk_to_admit() {
    return admitted_chunks_ < chunks_.size() ? &chunks_[admitted_chunks_] : nullptr;
  }
  // Call once all of that chunk is admitted.
  void note_chunk_admitted();
  // Frees the chunks that are processed.
  void trim();
  [[nodiscard]] const std::deque<AcceptedChunk>& chunks() const { return chunks_; }
  // The records below it have left memory.
  [[nodiscard]] Offset trimmed() const { return trimmed_end_; }
  // Of the last chunk that was admitted whole.
  [[nodiscard]] const LogFingerprint& log_fingerprint() const { return log_fingerprint_; }

  // Writes, to a sink or to the dead-letter topic.

  void begin_write(Offset offset) {
    ++in_flight_;
    extend_write(offset);
  }
  // A write in flight also moves a checkpoint past `offset`.
  void extend_write(Offset offset) { highest_in_flight_ = std::max(highest_in_flight_, offset); }
  // A sink or the dead-letter topic has the record, or is certain to get it.
  void note_delivered(Offset offset) { highest_delivered_ = std::max(highest_delivered_, offset); }
  // If the write has worked, call note_delivered() first, or the drain offset would fall.
  void end_write() {
    if (--in_flight_ == 0) highest_in_flight_ = highest_delivered_;
  }
  [[nodiscard]] size_t in_flight() const { return in_flight_; }
  [[nodiscard]] Offset highest_delivered() const { return highest_delivered_; }
  [[nodiscard]] Offset highest_in_flight() const { return highest_in_flight_; }

  // Staged records below `offset` are flushed as soon as they are all there.
  void flush_at(Offset offset) { flush_at_ = offset; }
  // Whether a drain or a flush waits for a checkpoint to move from `stored` to `to`.
  [[nodiscard]] bool awaits_checkpoint(Offset stored, Offset to) const;

  // Dead letters. Each holds the commit back until it is durable.

  void add_letter(Offset offset) { letter_offsets_.insert(offset); }
  void begin_letter_write(Offset offset);
  void note_letter_durable(const DeadLetter& letter);
  void end_letter_write();
  [[nodiscard]] size_t letters_in_flight() const { return letters_in_flight_; }
  [[nodiscard]] std::optional<Offset> lowest_letter() const {
    return letter_offsets_.empty() ? std::nullopt : std::optional{*letter_offsets_.begin()};
  }
  // A transactional sink writes the dead letters itself, together with its checkpoint.
  void add_sink_letter(DeadLetter letter);
  [[nodiscard]] const std::vector<DeadLetter>& sink_letters() const { return sink_letters_; }
  // Removes and returns those that a checkpoint at `stored` has made durable.
  std::vector<DeadLetter> take_sink_letters_below(Offset stored);

  // What a reload has brought, and the dead letters that have become durable since.

  [[nodiscard]] const PartitionHistory& history() const { return history_; }
  [[nodiscard]] SinkHistory& history_of(size_t sink) { return history_.sinks[sink]; }
  // Whether the record may have been delivered in part before a reload.
  [[nodiscard]] bool predates_reload(Offset offset) const { return offset < history_end_; }
  void forget_committed_history() { history_.erase_below(committable()); }

  // Leaving.

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool is_released() const { return phase_ == Phase::released; }
  // The same, for the lanes, which read it without the lock.
  [[nodiscard]] const std::atomic<bool>& released_flag() const { return released_flag_; }
  [[nodiscard]] bool is_revoked() const { return is_revoked_; }

  void drain(bool is_revoked);
  // Drains, and commits nothing from `offset` on. Sending more of that would only make duplicates.
  void give_up_from(Offset offset);
  // The same, when the drain no longer waits for a sink or for records.
  void stop_waiting_from(Offset offset);
  void fence();
  void release();

  // In a drain, the last offset to finish. It never rises once the drain has begun, so an item that
  // may_send() has refused can be dropped.
  [[nodiscard]] Offset drain_offset() const {
    return std::min(std::max(highest_delivered_, highest_in_flight_), commit_limit_ - 1);
  }
  [[nodiscard]] bool may_send(Offset offset) const {
    return phase_ == Phase::running || (phase_ == Phase::draining && offset <= drain_offset());
  }
  [[nodiscard]] Offset commit_limit() const { return commit_limit_; }
  // Whether the drain has stopped waiting while a sink has records beyond the commit.
  [[nodiscard]] bool will_repeat() const {
    return has_stopped_waiting_ && (in_flight_ > 0 || highest_delivered_ >= committable());
  }

  // Jobs and queued dead letters point to it, so it must outlive them.
  void add_reference() { ++references_; }
  void drop_reference() { --references_; }
  [[nodiscard]] bool is_referenced() const { return references_ > 0; }

 private:
  void enter(Phase phase) { phase_ = std::max(phase_, phase); }

  const Partition partition_;
  const Offset start_;
  const bool follows_loss_;
  PartitionHistory history_;
  const Offset history_end_;
  std::vector<SinkCursor> cursors_;

  std::deque<AcceptedChunk> chunks_;
  size_t admitted_chunks_ = 0;
  // The ends of the last chunk that was freed, that was admitted whole, and that was accepted.
  Offset trimmed_end_;
  Offset admitted_end_;
  Offset accepted_end_;
  LogFingerprint log_fingerprint_;

  size_t in_flight_ = 0;
  Offset highest_delivered_;
  Offset highest_in_flight_ = -1;
  std::optional<Offset> flush_at_;

  std::multiset<Offset> letter_offsets_;
  size_t letters_in_flight_ = 0;
  std::vector<DeadLetter> sink_letters_;

  Phase phase_ = Phase::running;
  std::atomic<bool> released_flag_ = false;
  bool is_revoked_ = false;
  bool has_stopped_waiting_ = false;
  Offset commit_limit_ = highest_offset;
  size_t references_ = 0;
};

}  // namespace penstock
