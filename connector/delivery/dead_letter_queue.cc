#include "delivery/dead_letter_queue.h"

namespace penstock {

void DeadLetterQueue::push(PartitionState& state, DeadLetter letter) {
  state.letter_offsets.insert(letter.message->offset);
  ++state.references;
  waiting_.push_back({&state, std::move(letter)});
}

std::optional<TimePoint> DeadLetterQueue::due() const {
  return waiting_.empty() || is_writing_ ? std::nullopt : health_.next_write();
}

std::unique_ptr<DeadLetterBatch> DeadLetterQueue::take(TimePoint now) {
  // The producer copies each letter, outside the memory limit.
  constexpr size_t largest_letter_batch_bytes = 4 * MiB;
  if (due().value_or(TimePoint::max()) > now) return nullptr;
  purge();
  if (waiting_.empty()) return nullptr;
  auto letter_batch = std::make_unique<DeadLetterBatch>();
  for (size_t bytes = 0;
       !waiting_.empty() && letter_batch->letters_.size() < largest_letter_batch &&
       bytes < largest_letter_batch_bytes;
       waiting_.pop_front()) {
    const auto& [state, content] = letter_batch->letters_.emplace_back(std::move(waiting_.front()));
    bytes += content.message->value.value_or("").size();
    ++state->letters_in_flight;
    state->begin_write(content.message->offset);
  }
  for (const auto& letter : letter_batch->letters_) letter_batch->view_.push_back(&letter.content);
  letter_batch->write_ = health_.start_write();
  is_writing_ = true;
  return letter_batch;
}

void DeadLetterQueue::settle(DeadLetterBatch& letter_batch, std::span<const SinkResult<>> results,
                             TimePoint now) {
  is_writing_ = false;
  const auto failure = std::ranges::find_if(results, [](const auto& result) { return !result; });
  if (failure == results.end()) {
    health_.answered(letter_batch.write_, now);
  } else {
    health_.failed(letter_batch.write_, failure->error(), now);
  }
  auto place = waiting_.begin();
  for (size_t i = 0; i < letter_batch.letters_.size(); ++i) {
    auto& letter = letter_batch.letters_[i];
    PartitionState& state = *letter.state;
    if (results[i]) {
      const Offset offset = letter.content.message->offset;
      observer_.on_dead_letter(letter.content);
      state.letter_offsets.erase(state.letter_offsets.find(offset));
      state.history.add(letter.content);
      state.highest_delivered = std::max(state.highest_delivered, offset);
      --state.references;
      state.trim();
    } else {
      place = waiting_.insert(place, std::move(letter)) + 1;
    }
    --state.letters_in_flight;
    state.end_write();
  }
  purge();
}

void DeadLetterQueue::purge() {
  std::erase_if(waiting_, [](const DeadLetterBatch::Letter& letter) {
    if (letter.state->may_send(letter.content.message->offset)) return false;
    --letter.state->references;
    return true;
  });
  if (waiting_.empty() && !is_writing_) health_.forget_outage();
}

}  // namespace penstock
