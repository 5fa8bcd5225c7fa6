#include "delivery/letter_queue.h"

namespace penstock {

void LetterQueue::push(Flow& flow, DeadLetter letter) {
  flow.letter_offsets.insert(letter.message->offset);
  ++flow.references;
  waiting_.push_back({&flow, std::move(letter)});
}

std::optional<TimePoint> LetterQueue::due() const {
  return waiting_.empty() || is_writing_ ? std::nullopt : health_.next_write();
}

std::unique_ptr<Mailing> LetterQueue::take(TimePoint now) {
  // The producer copies each letter, outside the memory limit.
  constexpr size_t largest_mailing_bytes = 4 * MiB;
  if (due().value_or(TimePoint::max()) > now) return nullptr;
  purge();
  if (waiting_.empty()) return nullptr;
  auto mailing = std::make_unique<Mailing>();
  for (size_t bytes = 0; !waiting_.empty() && mailing->letters_.size() < largest_mailing &&
                         bytes < largest_mailing_bytes;
       waiting_.pop_front()) {
    const auto& [flow, content] = mailing->letters_.emplace_back(std::move(waiting_.front()));
    bytes += content.message->value.value_or("").size();
    ++flow->letters_in_flight;
    flow->take_off(content.message->offset);
  }
  for (const auto& letter : mailing->letters_) mailing->view_.push_back(&letter.content);
  mailing->write_ = health_.start_write();
  is_writing_ = true;
  return mailing;
}

void LetterQueue::settle(Mailing& mailing, std::span<const SinkResult<>> results, TimePoint now) {
  is_writing_ = false;
  const auto failure = std::ranges::find_if(results, [](const auto& result) { return !result; });
  if (failure == results.end()) {
    health_.answered(mailing.write_, now);
  } else {
    health_.failed(mailing.write_, failure->error(), now);
  }
  auto place = waiting_.begin();
  for (size_t i = 0; i < mailing.letters_.size(); ++i) {
    auto& letter = mailing.letters_[i];
    Flow& flow = *letter.flow;
    if (results[i]) {
      const Offset offset = letter.content.message->offset;
      observer_.on_dead_letter(letter.content);
      flow.letter_offsets.erase(flow.letter_offsets.find(offset));
      flow.history.add(letter.content);
      flow.reach = std::max(flow.reach, offset);
      --flow.references;
      flow.trim();
    } else {
      place = waiting_.insert(place, std::move(letter)) + 1;
    }
    --flow.letters_in_flight;
    flow.land();
  }
  purge();
}

void LetterQueue::purge() {
  std::erase_if(waiting_, [](const Mailing::Letter& letter) {
    if (letter.flow->may_send(letter.content.message->offset)) return false;
    --letter.flow->references;
    return true;
  });
  if (waiting_.empty() && !is_writing_) health_.forget_outage();
}

}  // namespace penstock
