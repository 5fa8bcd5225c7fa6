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

void Engine::accept(Epoch epoch, std::unique_ptr<ProcessedChunk> chunk) {
  if (hooks_.filter_items) hooks_.filter_items(*chunk);
  const bool frees_memory = chunk->items.empty();
  lanes_.with_delivery(
      [&](Delivery& delivery) { delivery.accept(epoch, std::move(chunk), Clock::now()); });
  if (frees_memory) hooks_.on_progress();
}

void Engine::open(Epoch epoch, Assignment assignment) {
  lanes_.with_delivery([&](Delivery& delivery) { delivery.open(epoch, std::move(assignment)); });
}

void Engine::submit(Epoch epoch, std::shared_ptr<const Chunk> chunk) {
  workers_.submit(epoch, std::move(chunk));
}

std::optional<Offset> Engine::drain(Epoch epoch, Delivery::Leaving why,
                                    std::optional<Offset> submitted_end) {
  const auto awaited_end = lanes_.with_delivery([&](Delivery& delivery) {
    delivery.drain(epoch, why);
    if (submitted_end && delivery.awaited_end(epoch) > *submitted_end)
      delivery.end_drain_at(epoch, *submitted_end);
    return delivery.awaited_end(epoch);
  });
  if (!awaited_end) workers_.cancel(epoch);
  return awaited_end;
}

std::vector<Offset> Engine::release(Epochs epochs) {
  for (const Epoch epoch : epochs) workers_.cancel(epoch);
  return lanes_.with_delivery([&](Delivery& delivery) {
    std::vector<Offset> finished;
    for (const Epoch epoch : epochs) finished.push_back(delivery.committable(epoch));
    delivery.release(epochs, Clock::now());
    return finished;
  });
}

template <class Value>
std::vector<Value> Engine::for_each(Epochs epochs, Value (Delivery::*query)(Epoch) const) {
  return lanes_.with_delivery([&](const Delivery& delivery) {
    std::vector<Value> values;
    for (const Epoch epoch : epochs) values.push_back((delivery.*query)(epoch));
    return values;
  });
}

std::vector<Offset> Engine::committable(Epochs epochs) {
  return for_each(epochs, &Delivery::committable);
}

std::vector<Offset> Engine::processed(Epochs epochs) {
  return for_each(epochs, &Delivery::processed);
}

std::vector<bool> Engine::is_fenced(Epochs epochs) {
  return for_each(epochs, &Delivery::is_fenced);
}

bool Engine::all_drained(Epochs epochs) {
  return lanes_.with_delivery([&](Delivery& delivery) {
    return std::ranges::all_of(epochs, [&](Epoch epoch) { return delivery.drained(epoch); });
  });
}

bool Engine::any_will_repeat(Epochs epochs) {
  return std::ranges::any_of(for_each(epochs, &Delivery::will_repeat), std::identity{});
}

void Engine::flush_at(Epoch epoch, Offset offset) {
  lanes_.with_delivery([&](Delivery& delivery) { delivery.flush_at(epoch, offset); });
}

bool Engine::pause(bool may_write, TimePoint now) {
  return lanes_.with_delivery([&](Delivery& delivery) {
    delivery.set_mode(may_write ? Delivery::Mode::finishing : Delivery::Mode::holding);
    return delivery.is_at_rest(now);
  });
}

void Engine::resume() {
  lanes_.with_delivery([](Delivery& delivery) { delivery.set_mode(Delivery::Mode::running); });
}

Result<std::vector<Assignment>> Engine::carry_over(Epochs epochs, const DeliveryPolicy& next) {
  return lanes_.with_delivery([&](const Delivery& delivery) -> Result<std::vector<Assignment>> {
    std::vector<Assignment> assignments;
    for (const Epoch epoch : epochs) {
      auto assignment = delivery.carry_over(epoch, next);
      if (!assignment) return std::unexpected(std::move(assignment.error()));
      assignments.push_back(std::move(*assignment));
    }
    return assignments;
  });
}

std::optional<std::string> Engine::tick(TimePoint now, bool is_stopping) {
  auto reason = lanes_.with_delivery([&](Delivery& delivery) {
    delivery.tick(now);
    return delivery.halt_reason();
  });
  return reason || is_stopping ? reason : workers_.callers().tick();
}

size_t Engine::rejected_in_a_row() {
  return lanes_.with_delivery(
      [](const Delivery& delivery) { return delivery.rejected_in_a_row(); });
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
