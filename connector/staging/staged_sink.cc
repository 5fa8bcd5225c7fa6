#include "staging/staged_sink.h"

namespace penstock {

std::vector<Sink::AnyWriter> StagedSink::open(const SinkContext& context, size_t lanes) const {
  std::vector<AnyWriter> writers;
  if (context.is_replay) {
    while (writers.size() < lanes) writers.emplace_back(make_replay_writer(context));
    return writers;
  }
  AnyStaging staging = make_staging(context, lanes);
  auto* shared = std::get_if<SharedStaging>(&staging);
  for (auto& writer : shared != nullptr
                          ? make_shared_writers(std::move(*shared), context.staging_memory, lanes)
                          : make_staged_writers(std::get<Staging>(std::move(staging)),
                                                context.staging_memory, lanes))
    writers.emplace_back(std::move(writer));
  return writers;
}

}  // namespace penstock
