#pragma once

#include <optional>
#include <vector>

#include "delivery/concurrency_limit.h"
#include "delivery/partition_state.h"
#include "delivery/retry_rule.h"
#include "sink/write_once.h"

namespace penstock {

// A batch, until each of its items has a verdict. A failure splits it into pieces, which are
// written depth first, so in their order. A job that waits holds no lane.
class Job {
 public:
  using Piece = std::vector<QueuedItem*>;

  explicit Job(Piece entries) { pieces_.push_back(std::move(entries)); }

  // What the lane is to write.
  [[nodiscard]] Batch batch() const { return batch_; }
  // The same for a sink with checkpoints.
  [[nodiscard]] CheckpointWrite checkpoint_write() { return {batch_, updates_, letter_view_}; }

 private:
  friend class SinkScheduler;
  friend class Checkpointer;

  Job() = default;

  [[nodiscard]] bool done() const { return pieces_.empty(); }
  [[nodiscard]] const Piece& piece() const { return pieces_.back(); }
  void next_piece();
  // Whether the current piece cannot be split. With `by_record`, a record's parts stay together.
  [[nodiscard]] bool is_single(bool by_record) const;
  // Splits the current piece around `culprit`, or else in half.
  void split(std::optional<size_t> culprit, bool by_record);
  // Leaves only these in the current piece.
  void narrow(Piece entries);
  void make_batch();
  // Takes out the later entries that need not wait for the current piece.
  Job detach_independent(Order order);
  // Takes out the entries that may no longer be sent, and returns them.
  Piece remove_unsendable(bool from_all_pieces);

  // The last is the current one.
  std::vector<Piece> pieces_;
  std::vector<const Item*> batch_;
  std::vector<CheckpointUpdate> updates_;
  // For each update.
  std::vector<SinkCursor*> cursors_;
  std::vector<DeadLetter> letters_;
  std::vector<const DeadLetter*> letter_view_;
  TimePoint due_;
  ConcurrencyLimit::Ticket ticket_;

  // Its counts are of the current piece.
  Attempts attempts_;
  // The part of that one record that a failure last named.
  std::optional<size_t> suspect_;
  // The current piece has had its one repeat before it is split.
  bool was_in_doubt_ = false;
  // The current piece is what was left when the sink named its refused items.
  bool is_remainder_ = false;
  // Rejections that were not counted as in a row, because untried items stood between them.
  size_t separated_rejections_ = 0;
  // See `Failure::retry_for`. It goes on when a record is given up, since the job's later records
  // have waited just as long.
  std::optional<TimePoint> waiting_since_;
};

}  // namespace penstock
