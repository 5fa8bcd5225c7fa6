#include "delivery/partition_state.h"

namespace penstock {

Offset PartitionState::AcceptedChunk::next_offset() const {
  Offset next = processed_chunk->end;
  if (entries.size() < processed_chunk->items.size())
    next = processed_chunk->items[entries.size()].message->offset;
  if (admitted_rejections < processed_chunk->rejections.size()) {
    next = std::min(next, processed_chunk->rejections[admitted_rejections].letter.message->offset);
  }
  return next;
}

PartitionState::PartitionState(const DeliveryPolicy& policy, Assignment assignment)
    : partition(std::move(assignment.partition)),
      start(assignment.start),
      follows_loss(assignment.follows_loss),
      history(std::move(assignment.history)),
      history_end(history.end()),
      trimmed_end(start),
      admitted_end(start),
      accepted_end(start),
      cursors(policy.sinks.size()),
      highest_delivered(history.highest_delivered) {
  for (size_t sink = 0; sink < cursors.size(); ++sink) {
    const SinkPolicy& settings = policy.sinks[sink];
    cursors[sink].state = this;
    cursors[sink].sink = sink;
    if (sink == history.sinks.size()) history.sinks.emplace_back(settings, policy.steps);
    if (!settings.has_checkpoints) continue;
    cursors[sink].checkpoint = {
        .stored = {.next = start},
        .written = start,
        .may_skip = follows_loss || assignment.added_sinks.contains(settings.name)};
  }
  history.sinks_in_plan = cursors.size();
}

Offset PartitionState::admitted() const {
  return admitted_chunks < processed_chunks.size() ? processed_chunks[admitted_chunks].next_offset()
                                                   : admitted_end;
}

Offset PartitionState::committable() const {
  Offset lowest = processed();
  for (const SinkCursor& cursor : cursors)
    lowest = std::min(lowest, cursor.lowest_lacking().value_or(lowest));
  return lowest;
}

Offset PartitionState::processed() const {
  Offset lowest = admitted();
  for (const SinkCursor& cursor : cursors) {
    lowest = std::min(lowest, cursor.offsets.lowest_unfinished().value_or(lowest));
  }
  return letter_offsets.empty() ? lowest : std::min(lowest, *letter_offsets.begin());
}

void PartitionState::trim() {
  const Offset finished = processed();
  for (; admitted_chunks > 0 && processed_chunks.front().processed_chunk->end <= finished;
       --admitted_chunks) {
    trimmed_end = processed_chunks.front().processed_chunk->end;
    processed_chunks.pop_front();
  }
}

void PartitionState::give_up_from(Offset offset) {
  is_draining = true;
  commit_limit = std::min(commit_limit, offset);
}

}  // namespace penstock
