#include "delivery/admission.h"

namespace penstock {

void Admission::add(PartitionState& state, std::unique_ptr<ProcessedChunk> chunk) {
  rejected_in_a_row_.resize(std::max(rejected_in_a_row_.size(), chunk->ends_with_pass.size()));
  if (state.chunk_to_admit() == nullptr) waiting_.push_back(&state);
  state.accept(std::move(chunk));
}

void Admission::forget_released() {
  waiting_.remove_if([](const PartitionState* state) { return state->is_released(); });
}

void Admission::admit(TimePoint now) {
  auto next = waiting_.begin();
  for (size_t turns = waiting_.size(); turns > 0; --turns) {
    const auto at = next++;
    PartitionState& state = **at;
    if (!admit_partition(state, now)) continue;
    state.trim();
    if (state.chunk_to_admit() != nullptr) {
      waiting_.splice(waiting_.end(), waiting_, at);
    } else {
      waiting_.erase(at);
    }
  }
}

bool Admission::admit_partition(PartitionState& state, TimePoint now) {
  const auto is_unclaimed = [](const SinkCursor& cursor) {
    return cursor.checkpoint && !cursor.checkpoint->is_claimed();
  };
  if (std::ranges::any_of(state.cursors(), is_unclaimed)) return false;
  bool has_moved = false;
  while (AcceptedChunk* chunk = state.chunk_to_admit()) {
    for (Offset next = chunk->next_offset(); next < chunk->processed->end;
         next = chunk->next_offset()) {
      if (!state.may_send(next) || !admit_record(state, *chunk, next, now)) return has_moved;
      has_moved = true;
    }
    const auto& ends_with_pass = chunk->processed->ends_with_pass;
    for (size_t component = 0; component < ends_with_pass.size(); ++component) {
      if (ends_with_pass[component] != 0) rejected_in_a_row_[component] = 0;
    }
    state.note_chunk_admitted();
    has_moved = true;
  }
  return has_moved;
}

bool Admission::admit_record(PartitionState& state, AcceptedChunk& chunk, Offset offset,
                             TimePoint now) {
  if (!letters_.has_room()) return false;
  const auto& items = chunk.processed->items;
  size_t end = chunk.entries.size();
  for (; end < items.size() && items[end].message->offset == offset; ++end) {
    const Item& item = items[end];
    if (!schedulers_[item.sink].has_room(state.cursors()[item.sink], item, waiting_.size()))
      return false;
  }

  // Rejections are counted here and not when a worker makes them. A halt finishes all records
  // before the one that caused it, and only admitted records are few enough to fit into a stop.
  const auto& rejections = chunk.processed->rejections;
  const auto is_of_record = [&](size_t i) {
    return i < rejections.size() && rejections[i].letter.message->offset == offset;
  };
  for (size_t i = chunk.admitted_rejections; is_of_record(i); ++i) {
    size_t& in_a_row = rejected_in_a_row_.at(rejections[i].component_index);
    in_a_row = rejections[i].follows_pass ? 1 : in_a_row + 1;
    owner_.count_rejection(state, rejections[i].letter, in_a_row);
  }
  if (!state.may_send(offset)) return false;

  while (chunk.entries.size() < end) {
    const Item& item = items[chunk.entries.size()];
    QueuedItem& entry = chunk.entries.emplace_back(QueuedItem{.item = &item, .offset = offset});
    SinkCursor& cursor = state.cursors()[item.sink];
    entry.is_written = cursor.has_stored(offset);
    if (!entry.is_written) schedulers_[item.sink].push(cursor, entry, now);
  }
  for (size_t& i = chunk.admitted_rejections; is_of_record(i); ++i) {
    // A checkpoint passes a failed record only after its dead letter is durable. So if all have
    // passed it, the dead letter exists already.
    const auto has_passed = [offset](const SinkCursor& each) { return each.has_stored(offset); };
    if (!std::ranges::all_of(state.cursors(), has_passed))
      owner_.queue_rejection(state, rejections[i].letter);
  }
  return true;
}

}  // namespace penstock
