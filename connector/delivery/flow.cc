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

Flow::Flow(const DeliveryPolicy& policy, Assignment assignment)
    : partition(std::move(assignment.partition)),
      start(assignment.start),
      follows_loss(assignment.follows_loss),
      history(std::move(assignment.history)),
      history_end(history.end()),
      trimmed_end(start),
      admitted_end(start),
      accepted_end(start),
      tracks(policy.sinks.size()),
      reach(history.reach) {
  for (size_t sink = 0; sink < tracks.size(); ++sink) {
    const SinkPolicy& settings = policy.sinks[sink];
    tracks[sink].flow = this;
    tracks[sink].sink = sink;
    if (sink == history.sinks.size()) history.sinks.emplace_back(settings, policy.steps);
    if (!settings.has_checkpoints) continue;
    tracks[sink].ledger = {
        .stored = {.next = start},
        .written = start,
        .may_skip = follows_loss || assignment.added_sinks.contains(settings.name)};
  }
  history.sinks_in_plan = tracks.size();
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

void Flow::trim() {
  const Offset finished = processed();
  for (; admitted_parcels > 0 && parcels.front().parcel->end <= finished; --admitted_parcels) {
    trimmed_end = parcels.front().parcel->end;
    parcels.pop_front();
  }
}

void Flow::give_up_from(Offset offset) {
  is_draining = true;
  ceiling = std::min(ceiling, offset);
}

}  // namespace penstock
