#include "delivery/checkpointer.h"

#include <algorithm>

#include "delivery/rerouting.h"

namespace penstock {
namespace {

// Whether someone is waiting for the commit to get as far as `to`.
bool is_awaited(const Track& track, Offset to) {
  const Flow& flow = *track.flow;
  const Offset stored = track.ledger->stored.next;
  return (flow.is_draining && to > flow.cut()) ||
         (flow.flush_at && stored < *flow.flush_at && to >= *flow.flush_at);
}

}  // namespace

Checkpointer::Checkpointer(const SinkPolicy& policy, const DeliveryPolicy& all,
                           DeliveryObserver& observer)
    : policy_(policy),
      all_(all),
      routing_(policy.is_exactly_once ? routing_fingerprint(all) : ""),
      observer_(observer) {}

bool Checkpointer::must_flush(const Track& track, Offset to, TimePoint now) const {
  // The history holds each dead letter until the commit has passed it.
  constexpr size_t most_letters = 100'000;
  return is_awaited(track, to) || (flushes_all_ && to >= furthest(track, std::nullopt)) ||
         now >= track.ledger->flush_by.value_or(TimePoint::max()) ||
         track.flow->history.letter_count() > most_letters;
}

void Checkpointer::forget_released() {
  std::erase_if(tracks_, [](const Track* track) { return track->flow->is_released.load(); });
}

Offset Checkpointer::furthest(const Track& track, std::optional<Offset> lacking) const {
  const Flow& flow = *track.flow;
  Offset to = std::min(lacking.value_or(flow.admitted()), flow.ceiling);
  if (!all_.sink_commits_offsets && !flow.letter_offsets.empty())
    to = std::min(to, *flow.letter_offsets.begin());
  if (flow.is_draining && !routing_.empty()) to = std::min(to, flow.cut() + 1);
  return std::max(to, track.ledger->written);
}

std::string Checkpointer::routing_for(const Track& track) const {
  const Checkpoint& claimed = track.ledger->claimed;
  return track.flow->committable() < claimed.next ? with_fingerprint(claimed.routing, routing_)
                                                  : routing_;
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
    if (ledger.is_claimed() ? !moves && !flushes : !track->flow->may_send(track->flow->start))
      continue;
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
    job.advances_.push_back({.partition = flow.partition,
                             .stored = track.ledger->stored,
                             .to = to,
                             .landmark = !last.is_marker() ? Landmark::of(*last.item->message)
                                         : flow.landmark.offset < to ? flow.landmark
                                                                     : Landmark{},
                             .routing = routing_for(track),
                             .gaps = policy_.is_exactly_once
                                         ? flow.history.gaps(track.sink, track.ledger->written, to)
                                         : std::vector<Gap>{},
                             .may_skip = track.ledger->may_skip,
                             .previous_fence = flow.history.sinks[track.sink].fence_in_doubt,
                             .must_flush = must_flush(track, to, now),
                             .is_released = &flow.is_released});
    std::ranges::copy_if(flow.enclosed_letters, std::back_inserter(job.letters_),
                         [to](const DeadLetter& letter) { return letter.message->offset < to; });
  }
  // The cut must not lie below such a checkpoint, or a clean stop would leave it ahead of the
  // commit.
  for (size_t i = 0; i < job.advances_.size() && !routing_.empty(); ++i) {
    Track& track = *job.tracks_[i];
    if (const Offset to = job.advances_[i].to; to > track.ledger->written)
      track.flow->started = std::max(track.flow->started, to - 1);
  }
  for (const DeadLetter& letter : job.letters_) job.letter_view_.push_back(&letter);
  return true;
}

Result<> Checkpointer::note_claim_ahead(Track& track, const Checkpoint& stored) {
  Flow& flow = *track.flow;
  track.ledger->claimed = stored;
  observer_.on_ahead(policy_, flow.partition, flow.start, stored.next);
  SinkHistory& known = flow.history.sinks[track.sink];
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
      policy_.title, to_string(flow.partition), stored.next, flow.start);
}

Result<> Checkpointer::note(const Job& job, bool has_worked, TimePoint now) {
  Result<> checked;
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
    if (has_moved && !ledger.is_claimed()) {
      if (auto noted = note_claim_ahead(*job.tracks_[i], advance.stored); !noted)
        checked = std::move(noted);
    }
    // A write that has found an earlier one stored may end above the cut, which must not rise.
    if (has_worked && ledger.is_claimed() && advance.to > ledger.written && !routing_.empty())
      flow.reach = std::max(flow.reach, std::min(advance.to - 1, flow.started));
    ledger.stored = advance.stored;
    ledger.written = std::max({ledger.written, stored, has_worked ? advance.to : 0});
    ledger.attempted = std::max(ledger.attempted, advance.to);
    ledger.written_at = now;
    if (has_moved) ledger.flush_by.reset();
    if (stored < ledger.written && !ledger.flush_by)
      ledger.flush_by = now + policy_.longest_staging;
    if (advance.is_behind) ledger.flush_by = now;
    note_letters(flow, stored);
  }
  return checked;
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
