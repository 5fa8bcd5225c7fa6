#include "runtime/engine.h"

namespace penstock {

Engine::Engine(std::shared_ptr<const Plan> plan, const SinkContext& context,
               std::unique_ptr<DeadLetterWriter> letters, Reporter& reporter,
               std::shared_ptr<const MemoryAccount> memory, Hooks hooks)
    : plan_(std::move(plan)),
      hooks_(std::move(hooks)),
      lanes_(*plan_, context, std::move(letters), reporter, hooks_.on_progress),
      workers_(*plan_, std::move(memory), reporter,
               {std::bind_front(&Engine::accept, this), hooks_.on_failure}) {
  reporter.introduce(*plan_);
}

void Engine::accept(Epoch epoch, std::unique_ptr<ProcessedChunk> processed_chunk) {
  if (hooks_.filter_items) hooks_.filter_items(*processed_chunk);
  const bool frees_memory = processed_chunk->items.empty();
  lanes_.with_delivery([&](Delivery& delivery) {
    delivery.accept(epoch, std::move(processed_chunk), Clock::now());
  });
  if (frees_memory) hooks_.on_progress();
}

std::optional<std::string> Engine::tick(TimePoint now, bool is_stopping) {
  auto reason = lanes_.with_delivery([&](Delivery& delivery) {
    delivery.tick(now);
    return delivery.halt_reason();
  });
  return reason || is_stopping ? reason : workers_.callers().tick();
}

Outages Engine::outages() {
  Outages outages;
  const auto note = [&](const SinkPolicy* destination, std::optional<Outage> outage) {
    if (outage) outages[Destination::of(destination)] = std::move(*outage);
  };
  lanes_.with_delivery([&](const Delivery& delivery) {
    for (size_t sink = 0; sink < plan_->sinks.size(); ++sink)
      note(&plan_->delivery.sinks[sink], delivery.outage(sink));
    note(nullptr, delivery.letters_outage());
  });
  for (size_t service = 0; service < plan_->services.size(); ++service)
    note(&plan_->services[service].policy, workers_.callers().outage(service));
  return outages;
}

}  // namespace penstock
