#include "staging/staged_sink.h"

namespace penstock {

std::vector<Sink::AnyWriter> StagedSink::open(const SinkContext& context, size_t lanes) const {
  std::vector<AnyWriter> writers;
  if (context.is_replay) {
    while (writers.size() < lanes) writers.emplace_back(make_replay_writer(context));
    return writers;
  }
  for (auto& writer :
       make_staged_writers(make_staging(context, lanes), context.staging_memory, lanes))
    writers.emplace_back(std::move(writer));
  return writers;
}

}  // namespace penstock
