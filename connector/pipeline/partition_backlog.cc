#include "pipeline/partition_backlog.h"

namespace penstock {

void PendingMessage::restart(const Message& of) {
  message = &of;
  component_index = answered = dropped = 0;
  records.clear();
  next_records.clear();
  schemas = {};
  results.clear();
  letters.clear();
  splitting_component.reset();
}

const Message* PartitionBacklog::unstarted() {
  for (; next_chunk_ < chunks_.size(); ++next_chunk_, next_message_ = 0) {
    const auto& messages = chunks_[next_chunk_]->messages;
    if (next_message_ < messages.size()) return &messages[next_message_];
  }
  return nullptr;
}

void PartitionBacklog::pop_chunk() {
  chunks_.pop_front();
  finished_ = 0;
  if (next_chunk_ == 0) {
    next_message_ = 0;
  } else {
    --next_chunk_;
  }
}

}  // namespace penstock
