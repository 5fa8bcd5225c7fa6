#include "sink/sink.h"

namespace penstock {

std::vector<Sink::AnyWriter> DirectSink::open(const SinkContext& context, size_t lanes) const {
  std::vector<AnyWriter> writers(lanes);
  for (AnyWriter& writer : writers) writer = make_writer(context);
  return writers;
}

std::vector<Sink::AnyWriter> StoredOffsetsSink::open(const SinkContext& context,
                                                     size_t lanes) const {
  std::vector<AnyWriter> writers(lanes);
  for (AnyWriter& writer : writers) {
    if (context.is_replay) {
      writer = make_replay_writer(context);
    } else {
      writer = make_checkpoint_writer(context);
    }
  }
  return writers;
}

std::vector<Sink::AnyWriter> TransactionalSink::open(const SinkContext& context,
                                                     size_t lanes) const {
  std::vector<AnyWriter> writers(lanes);
  for (AnyWriter& writer : writers) writer = make_transactional_writer(context);
  return writers;
}

}  // namespace penstock
