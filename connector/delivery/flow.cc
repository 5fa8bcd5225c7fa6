#include "delivery/flow.h"

namespace penstock {

Offset Flow::Held::next_offset() const {
  Offset next = parcel->end;
  if (entries.size() < parcel->items.size()) next = parcel->items[entries.size()].message->offset;
  if (admitted_rejections < parcel->rejections.size()) {
    next = std::min(next, parcel->rejections[admitted_rejections].letter.message->offset);
  }
  return next;
}

Flow::Flow(size_t sinks, Assignment of)
    : assignment(std::move(of)), admitted_end(assignment.start), tracks(sinks) {
  for (Track& track : tracks) track.flow = this;
}

Offset Flow::admitted() const {
  return admitted_parcels < parcels.size() ? parcels[admitted_parcels].next_offset() : admitted_end;
}

Offset Flow::committable() const {
  Offset lowest = processed();
  for (const Track& track : tracks)
    lowest = std::min(lowest, track.lowest_lacking().value_or(lowest));
  return lowest;
}

Offset Flow::processed() const {
  Offset lowest = admitted();
  for (const Track& track : tracks) {
    lowest = std::min(lowest, track.offsets.lowest_unfinished().value_or(lowest));
  }
  return letter_offsets.empty() ? lowest : std::min(lowest, *letter_offsets.begin());
}

HeadStart Flow::head_start_of(const Track& track) const {
  HeadStart now{admitted(), track.offsets.unfinished_offsets()};
  if (track.ledger) now = {track.ledger->stored.next};
  now.lacking.insert(letter_offsets.begin(), letter_offsets.end());

  const HeadStart& before = track.head_start;
  now.lacking.insert(before.lacking.lower_bound(now.until), before.lacking.end());
  now.until = std::max(now.until, before.until);
  return now;
}

void Flow::trim() {
  const Offset finished = processed();
  for (; admitted_parcels > 0 && parcels.front().parcel->end <= finished; --admitted_parcels) {
    parcels.pop_front();
  }
}

void Flow::give_up_from(Offset offset) {
  is_draining = true;
  ceiling = std::min(ceiling, offset);
}

}  // namespace penstock
