#include "support/model_pipeline.h"

#include <numeric>

namespace penstock {

int percentile_of(std::initializer_list<int64_t> numbers) {
  uint64_t state = 0;
  for (const int64_t number : numbers) {
    state = (state + static_cast<uint64_t>(number) + 1) * 0x9E3779B97F4A7C15;
    state ^= state >> 29;
  }
  return static_cast<int>(state % 100);
}

std::vector<ModelPart> ModelPipeline::shape(Offset offset) const {
  std::vector<int> elements(element_count(offset));
  std::iota(elements.begin(), elements.end(), 0);
  // Every eighth run of five records is bad, so that `stop_after` is reached.
  const bool is_bad = script != 0 && percentile_of({script, offset / 5, 1}) < 12;
  if (script != 0 && percentile_of({script, offset, 2}) < 5) return {};
  std::vector<ModelPart> parts;
  if (split == Split::none || elements.size() == 1 || is_bad) {
    parts.push_back({"", elements, is_bad});
  } else {
    if (split == Split::backwards) std::ranges::reverse(elements);
    for (const int element : elements) {
      parts.push_back({std::string_view{"123"}.substr(parts.size(), 1),
                       {element},
                       script != 0 && percentile_of({script, offset, element, 3}) < 8});
    }
  }
  for (ModelPart& part : parts) {
    for (size_t sink = 0; sink < sinks.size() && !part.is_rejected; ++sink) {
      const int when = sinks[sink].when;
      if (when == 0 || percentile_of({when, offset, part.elements.back(), 4}) < 50)
        part.sinks.push_back(static_cast<uint16_t>(sink));
    }
  }
  return parts;
}

std::unique_ptr<ProcessedChunk> ModelPipeline::process(std::shared_ptr<const Chunk> chunk) const {
  auto processed_chunk = std::make_unique<ProcessedChunk>();
  processed_chunk->end = chunk->end;
  processed_chunk->ends_with_pass = {0};
  for (const Message& message : chunk->messages) {
    for (const ModelPart& part : shape(message.offset)) {
      if (part.is_rejected) {
        processed_chunk->reject(
            0, {.message = &message, .part = std::string{part.part}, .stage = Stage::transform});
      } else {
        processed_chunk->ends_with_pass[0] = 1;
      }
      for (const uint16_t sink : part.sinks) {
        processed_chunk->items.push_back({.message = &message,
                                          .part = part.part,
                                          .key_hash = static_cast<uint64_t>(message.offset % 5),
                                          .sink = sink});
      }
    }
  }
  processed_chunk->chunk = std::move(chunk);
  return processed_chunk;
}

DeliveryPolicy ModelPipeline::policy(std::mt19937_64& random) const {
  using namespace std::chrono_literals;
  DeliveryPolicy policy{.stop_after = stop_after,
                        .retry = {.backoff = 20ms, .max_backoff = 200ms},
                        .run_ahead = Duration{10 + random() % 300},
                        .steps = fmt::format("{} {}", std::to_underlying(split), script)};
  for (const ModelSink& sink : sinks) {
    const bool is_direct = sink.kind() == ModelSink::Kind::direct;
    policy.sinks.push_back(
        {.name = sink.name,
         .order = is_direct ? static_cast<Order>(random() % 3) : Order::partition,
         .concurrency = 1 + random() % 3,
         .batch_records = 1 + random() % 16,
         .retry = policy.retry,
         .has_checkpoints = !is_direct,
         .longest_staging = sink.stages() ? 500ms : 0ms,
         .idle_interval = 50ms,
         .is_exactly_once = sink.is_exactly_once(),
         .routing = {std::to_string(sink.destination),
                     sink.when == 0 ? "" : std::to_string(sink.when)}});
  }
  return policy;
}

}  // namespace penstock
