#include "delivery/dead_letter_queue.h"

namespace penstock {

void DeadLetterQueue::push(PartitionState& state, DeadLetter letter) {
  state.add_letter(letter.message->offset);
  state.add_reference();
  waiting_.push_back({&state, std::move(letter)});
}

std::optional<TimePoint> DeadLetterQueue::due() const {
  return waiting_.empty() || is_writing_ ? std::nullopt : health_.next_write();
}

std::unique_ptr<DeadLetterBatch> DeadLetterQueue::take(TimePoint now) {
  // The producer copies each letter, outside the memory limit.
  constexpr size_t largest_batch_bytes = 4 * MiB;
  if (due().value_or(TimePoint::max()) > now) return nullptr;
  purge();
  if (waiting_.empty()) return nullptr;
  auto batch = std::make_unique<DeadLetterBatch>();
  for (size_t bytes = 0;
       !waiting_.empty() && batch->letters_.size() < largest_batch && bytes < largest_batch_bytes;
       waiting_.pop_front()) {
    const auto& [state, content] = batch->letters_.emplace_back(std::move(waiting_.front()));
    bytes += content.message->value.value_or("").size();
    state->begin_letter_write(content.message->offset);
  }
  for (const auto& letter : batch->letters_) batch->view_.push_back(&letter.content);
  batch->write_ = health_.start_write();
  is_writing_ = true;
  return batch;
}

void DeadLetterQueue::settle(DeadLetterBatch& batch, std::span<const SinkResult<>> results,
                             TimePoint now) {
  is_writing_ = false;
  const auto failure = std::ranges::find_if(results, [](const auto& result) { return !result; });
  if (failure == results.end()) {
    health_.answered(batch.write_, now);
  } else {
    health_.failed(batch.write_, failure->error(), now);
  }
  auto place = waiting_.begin();
  for (size_t i = 0; i < batch.letters_.size(); ++i) {
    auto& letter = batch.letters_[i];
    PartitionState& state = *letter.state;
    if (results[i]) {
      observer_.on_dead_letter(letter.content);
      state.note_letter_durable(letter.content);
      state.drop_reference();
      state.trim();
    } else {
      place = waiting_.insert(place, std::move(letter)) + 1;
    }
    state.end_letter_write();
  }
  purge();
}

void DeadLetterQueue::purge() {
  std::erase_if(waiting_, [](const DeadLetterBatch::Letter& letter) {
    if (letter.state->may_send(letter.content.message->offset)) return false;
    letter.state->drop_reference();
    return true;
  });
  if (waiting_.empty() && !is_writing_) health_.forget_outage();
}

}  // namespace penstock
