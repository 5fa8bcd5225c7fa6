#include "delivery/checkpointer.h"

#include <algorithm>

#include "delivery/rerouting.h"

namespace penstock {

Checkpointer::Checkpointer(const SinkPolicy& policy, const DeliveryPolicy& all,
                           DeliveryObserver& observer)
    : policy_(policy),
      all_(all),
      routing_(policy.is_exactly_once ? routing_fingerprint(all) : ""),
      observer_(observer) {}

bool Checkpointer::must_flush(const SinkCursor& cursor, Offset to, TimePoint now) const {
  // The history holds each dead letter until the commit has passed it.
  constexpr size_t most_letters = 100'000;
  return cursor.state->awaits_checkpoint(cursor.checkpoint->stored.next, to) ||
         (flushes_all_ && to >= furthest(cursor, std::nullopt)) ||
         now >= cursor.checkpoint->flush_by.value_or(TimePoint::max()) ||
         cursor.state->history().letter_count() > most_letters;
}

void Checkpointer::forget_released() {
  std::erase_if(cursors_, [](const SinkCursor* cursor) { return cursor->state->is_released(); });
}

Offset Checkpointer::furthest(const SinkCursor& cursor, std::optional<Offset> lacking) const {
  const PartitionState& state = *cursor.state;
  // A claim that also moved the checkpoint would then find it ahead of the start.
  if (!cursor.checkpoint->is_claimed()) return cursor.checkpoint->written;
  Offset to = std::min(lacking.value_or(state.admitted()), state.commit_limit());
  if (!all_.sink_commits_offsets) to = std::min(to, state.lowest_letter().value_or(to));
  if (state.phase() != PartitionState::Phase::running && !routing_.empty())
    to = std::min(to, state.drain_offset() + 1);
  return std::max(to, cursor.checkpoint->written);
}

std::string Checkpointer::routing_for(const SinkCursor& cursor) const {
  const Checkpoint& claimed = cursor.checkpoint->claimed;
  return cursor.state->committable() < claimed.next ? with_fingerprint(claimed.routing, routing_)
                                                    : routing_;
}

bool Checkpointer::prepare_marker(SinkCursor& cursor, TimePoint now) const {
  static const Item nothing;
  if (cursor.state->phase() >= PartitionState::Phase::fenced) return false;
  CheckpointState& checkpoint = *cursor.checkpoint;
  const Offset to = furthest(cursor, cursor.offsets.lowest_unfinished());
  const bool moves =
      to > checkpoint.written && now >= checkpoint.written_at + policy_.idle_interval;
  const bool flushes =
      to > checkpoint.stored.next &&
      (std::exchange(checkpoint.may_have_moved, false) || must_flush(cursor, to, now));
  if (checkpoint.is_claimed() ? !moves && !flushes : !cursor.state->may_send(cursor.state->start()))
    return false;
  checkpoint.marker = {.item = &nothing, .offset = -1};
  return true;
}

std::vector<SinkCursor*> Checkpointer::idle_cursors(TimePoint now) const {
  std::vector<SinkCursor*> idle;
  for (SinkCursor* cursor : cursors_) {
    if (cursor->queues.empty() && prepare_marker(*cursor, now)) idle.push_back(cursor);
  }
  return idle;
}

bool Checkpointer::plan(Job& job, TimePoint now) const {
  job.updates_.clear();
  job.cursors_.clear();
  job.letters_.clear();
  job.letter_view_.clear();
  const Job::Piece& piece = job.piece();
  for (size_t i = 0; i < piece.size(); ++i) {
    const QueuedItem& last = *piece[i];
    if (i + 1 < piece.size() && piece[i + 1]->queue == last.queue) continue;
    SinkCursor& cursor = *last.queue->cursor;
    const PartitionState& state = *cursor.state;
    const Offset to =
        furthest(cursor, last.is_marker() ? cursor.offsets.lowest_unfinished()
                                          : cursor.offsets.lowest_unfinished_after(last.ticket));
    if (to <= last.offset) return false;
    job.cursors_.push_back(&cursor);
    job.updates_.push_back(
        {.partition = state.partition(),
         .stored = cursor.checkpoint->stored,
         .to = to,
         .log_fingerprint = !last.is_marker() ? LogFingerprint::of(*last.item->message)
                            : state.log_fingerprint().offset < to ? state.log_fingerprint()
                                                                  : LogFingerprint{},
         .routing = routing_for(cursor),
         .gaps = policy_.is_exactly_once
                     ? state.history().gaps(cursor.sink, cursor.checkpoint->written, to)
                     : std::vector<Gap>{},
         .may_skip = cursor.checkpoint->may_skip,
         .previous_fence = state.history().sinks[cursor.sink].fence_in_doubt,
         .must_flush = must_flush(cursor, to, now),
         .is_released = &state.released_flag()});
    std::ranges::copy_if(state.sink_letters(), std::back_inserter(job.letters_),
                         [to](const DeadLetter& letter) { return letter.message->offset < to; });
  }
  // The drain offset must not lie below an exactly-once sink's checkpoint. Otherwise a clean stop
  // would leave that checkpoint ahead of the commit.
  for (size_t i = 0; i < job.updates_.size() && !routing_.empty(); ++i) {
    SinkCursor& cursor = *job.cursors_[i];
    if (const Offset to = job.updates_[i].to; to > cursor.checkpoint->written)
      cursor.state->extend_write(to - 1);
  }
  for (const DeadLetter& letter : job.letters_) job.letter_view_.push_back(&letter);
  return true;
}

Result<> Checkpointer::note_claim_ahead(SinkCursor& cursor, const Checkpoint& stored) {
  PartitionState& state = *cursor.state;
  cursor.checkpoint->claimed = stored;
  observer_.on_ahead(policy_, state.partition(), state.start(), stored.next);
  SinkHistory& known = state.history_of(cursor.sink);
  // A reload has checked what it knew of, and a write that was in doubt then has worked.
  if (stored.next <= std::max(known.closed_below, known.maybe_closed_below)) {
    known.closed_below = std::max(known.closed_below, stored.next);
    return {};
  }
  const Rerouting change = rerouting_since(stored.routing, all_, policy_.name);
  if (change.takes_more) known.rerouted_below = stored.next;
  if (!change.takes_over) return {};
  return fail(
      "{} has passed {} up to offset {} under other steps or another routing, but the group is at "
      "{}. Records between that now go to this sink alone would be lost. Run the earlier pipeline "
      "file until the group has caught up; to go on all the same, stop all members and run "
      "penstock offsets reset with --to +0 --sinks keep",
      policy_.title, to_string(state.partition()), stored.next, state.start());
}

Result<> Checkpointer::note(const Job& job, bool has_worked, TimePoint now) {
  Result<> checked;
  for (size_t i = 0; i < job.updates_.size(); ++i) {
    const CheckpointUpdate& update = job.updates_[i];
    PartitionState& state = *job.cursors_[i]->state;
    CheckpointState& checkpoint = *job.cursors_[i]->checkpoint;
    if (update.is_fenced) state.fence();
    const Offset stored = update.stored.next;
    const bool has_moved = stored > checkpoint.stored.next;
    if (has_moved && !checkpoint.is_claimed()) {
      if (auto noted = note_claim_ahead(*job.cursors_[i], update.stored); !noted)
        checked = std::move(noted);
    }
    // A write that has found an earlier one stored may end above the drain offset, which must not
    // rise.
    if (has_worked && checkpoint.is_claimed() && update.to > checkpoint.written &&
        !routing_.empty())
      state.note_delivered(std::min(update.to - 1, state.highest_in_flight()));
    checkpoint.stored = update.stored;
    checkpoint.written = std::max({checkpoint.written, stored, has_worked ? update.to : 0});
    checkpoint.attempted = std::max(checkpoint.attempted, update.to);
    if (has_worked) checkpoint.written_at = now;
    if (has_moved) checkpoint.flush_by.reset();
    if (stored < checkpoint.written && !checkpoint.flush_by)
      checkpoint.flush_by = now + policy_.longest_staging;
    if (update.is_behind) checkpoint.flush_by = now;
    for (const DeadLetter& letter : state.take_sink_letters_below(stored))
      observer_.on_dead_letter(letter);
  }
  if (std::ranges::any_of(job.updates_, &CheckpointUpdate::has_moved_others)) {
    for (SinkCursor* cursor : cursors_) {
      CheckpointState& other = *cursor->checkpoint;
      other.may_have_moved |=
          other.stored.next < other.written && std::ranges::count(job.cursors_, cursor) == 0;
    }
  }
  return checked;
}

}  // namespace penstock
