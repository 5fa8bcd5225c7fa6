#include "pipeline/course.h"

namespace penstock {

void Journey::restart(const Message& of) {
  message = &of;
  station = answered = dropped = 0;
  records.clear();
  next_records.clear();
  schemas = {};
  marks.clear();
  letters.clear();
  splitting_station.reset();
}

const Message* Course::unstarted() {
  for (; next_chunk_ < chunks_.size(); ++next_chunk_, next_message_ = 0) {
    const auto& messages = chunks_[next_chunk_]->messages;
    if (next_message_ < messages.size()) return &messages[next_message_];
  }
  return nullptr;
}

void Course::pop_chunk() {
  chunks_.pop_front();
  finished_ = 0;
  if (next_chunk_ == 0) {
    next_message_ = 0;
  } else {
    --next_chunk_;
  }
}

}  // namespace penstock
