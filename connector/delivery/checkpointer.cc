#include "delivery/checkpointer.h"

#include <algorithm>

namespace penstock {
namespace {

// Whether someone is waiting for the commit to get as far as `to`.
bool is_awaited(const Track& track, Offset to) {
  const Flow& flow = *track.flow;
  const Offset stored = track.ledger->stored.next;
  return (flow.is_draining && to > flow.cut()) ||
         (flow.flush_at && stored < *flow.flush_at && to >= *flow.flush_at);
}

bool must_flush(const Track& track, Offset to, TimePoint now) {
  return is_awaited(track, to) || now >= track.ledger->flush_by.value_or(TimePoint::max());
}

}  // namespace

void Checkpointer::open(Track& track) {
  const Offset start = track.flow->assignment.start;
  track.ledger = {.stored = {.next = start}, .written = start};
  tracks_.push_back(&track);
}

void Checkpointer::forget_released() {
  std::erase_if(tracks_, [](const Track* track) { return track->flow->is_released.load(); });
}

Offset Checkpointer::furthest(const Track& track, std::optional<Offset> lacking) const {
  const Flow& flow = *track.flow;
  Offset to = std::min(lacking.value_or(flow.admitted()), flow.ceiling);
  if (!encloses_letters_ && !flow.letter_offsets.empty())
    to = std::min(to, *flow.letter_offsets.begin());
  return std::max(to, track.ledger->written);
}

std::vector<Track*> Checkpointer::idle_tracks(TimePoint now) {
  static const Item nothing;
  std::vector<Track*> idle;
  for (Track* track : tracks_) {
    Ledger& ledger = *track->ledger;
    if (!track->strands.empty() || track->flow->is_fenced) continue;
    const Offset to = furthest(*track, track->offsets.lowest_unfinished());
    const bool moves = to > ledger.written && now >= ledger.written_at + policy_.idle_interval;
    const bool flushes = to > ledger.stored.next && must_flush(*track, to, now);
    if (ledger.is_claimed() ? !moves && !flushes : track->flow->is_draining) continue;
    ledger.marker = {.item = &nothing, .offset = -1};
    idle.push_back(track);
  }
  return idle;
}

bool Checkpointer::plan(Job& job, TimePoint now) const {
  job.advances_.clear();
  job.tracks_.clear();
  job.letters_.clear();
  job.letter_view_.clear();
  const Job::Piece& piece = job.piece();
  for (size_t i = 0; i < piece.size(); ++i) {
    const Entry& last = *piece[i];
    if (i + 1 < piece.size() && piece[i + 1]->strand == last.strand) continue;
    Track& track = *last.strand->track;
    const Flow& flow = *track.flow;
    const Offset to =
        furthest(track, last.is_marker() ? track.offsets.lowest_unfinished()
                                         : track.offsets.lowest_unfinished_after(last.ticket));
    if (to <= last.offset) return false;
    job.tracks_.push_back(&track);
    job.advances_.push_back({.partition = flow.assignment.partition,
                             .stored = track.ledger->stored,
                             .to = to,
                             .landmark = !last.is_marker() ? Landmark::of(*last.item->message)
                                         : flow.landmark.offset < to ? flow.landmark
                                                                     : Landmark{},
                             .may_skip = flow.assignment.follows_loss,
                             .must_flush = must_flush(track, to, now),
                             .is_released = &flow.is_released});
    std::ranges::copy_if(flow.enclosed_letters, std::back_inserter(job.letters_),
                         [to](const DeadLetter& letter) { return letter.message->offset < to; });
  }
  for (const DeadLetter& letter : job.letters_) job.letter_view_.push_back(&letter);
  return true;
}

void Checkpointer::note(const Job& job, bool has_worked, TimePoint now) {
  for (size_t i = 0; i < job.advances_.size(); ++i) {
    const Advance& advance = job.advances_[i];
    Flow& flow = *job.tracks_[i]->flow;
    Ledger& ledger = *job.tracks_[i]->ledger;
    if (advance.is_fenced) {
      flow.is_fenced = true;
      flow.give_up_from(0);
    }
    const Offset stored = advance.stored.next;
    const bool has_moved = stored > ledger.stored.next;
    if (has_moved && !ledger.is_claimed())
      observer_.on_ahead(policy_, advance.partition, ledger.stored.next, stored);
    ledger.stored = advance.stored;
    ledger.written = std::max({ledger.written, stored, has_worked ? advance.to : 0});
    ledger.written_at = now;
    if (has_moved) ledger.flush_by.reset();
    if (stored < ledger.written && !ledger.flush_by)
      ledger.flush_by = now + policy_.longest_staging;
    if (advance.is_behind) ledger.flush_by = now;
    note_letters(flow, stored);
  }
}

void Checkpointer::note_letters(Flow& flow, Offset stored) {
  std::erase_if(flow.enclosed_letters, [&](const DeadLetter& letter) {
    if (letter.message->offset >= stored) return false;
    observer_.on_dead_letter(letter);
    flow.letter_offsets.erase(flow.letter_offsets.find(letter.message->offset));
    return true;
  });
}

}  // namespace penstock
