#pragma once

#include <functional>
#include <memory>

#include "runtime/lanes.h"
#include "runtime/workers.h"

namespace penstock {

using Outages = std::map<Destination, Outage>;

// The threads of one plan, from chunks to durable writes. A reload replaces it, and a replay runs
// one without a group. One thread calls it, and no call waits for a sink. The destructor waits for
// the writes and calls in flight.
//
// Each assignment of a partition has an epoch of its own, and goes through open(), submit(),
// drain() and release(), in that order. A drain is optional.
class Engine {
 public:
  using Epochs = std::span<const Epoch>;

  // All are called from the engine's threads.
  struct Hooks {
    // Something is finished, or memory is free.
    std::function<void()> on_progress;
    std::function<void(std::string)> on_failure;
    // If set, it may change each processed chunk before delivery gets it.
    std::function<void(ProcessedChunk&)> filter_items;
  };

  // `letters` is null if dead letters are off. `memory` is the account of all chunks together.
  // Throws if a thread cannot be made.
  Engine(std::shared_ptr<const Plan> plan, const SinkContext& context,
         std::unique_ptr<DeadLetterWriter> letters, Reporter& reporter,
         std::shared_ptr<const MemoryAccount> memory, Hooks hooks);

  [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }

  // No sink is opened before this, so that the previous engine can close its own first.
  void start() { lanes_.start(); }

  void open(Epoch epoch, Assignment assignment);
  // Requires the chunks in order.
  void submit(Epoch epoch, std::shared_ptr<const Chunk> chunk);
  // Finishes the records up to the drain offset, and begins no later ones. Returns the offset below
  // which it still needs chunks, if it needs any. `submitted_end`, if set, says that no chunk can
  // come from that offset on.
  std::optional<Offset> drain(Epoch epoch, Delivery::Leaving why,
                              std::optional<Offset> submitted_end = std::nullopt);
  // Forgets the assignments, drained or not. Returns how far each may be committed.
  std::vector<Offset> release(Epochs epochs);

  // These ask the `Delivery` function of the same name about each assignment.
  [[nodiscard]] std::vector<Offset> committable(Epochs epochs);
  [[nodiscard]] std::vector<Offset> processed(Epochs epochs);
  [[nodiscard]] std::vector<bool> is_fenced(Epochs epochs);
  [[nodiscard]] bool all_drained(Epochs epochs);
  [[nodiscard]] bool any_will_repeat(Epochs epochs);
  // Makes what is staged below `offset` durable as soon as it is all there.
  void flush_at(Epoch epoch, Offset offset);

  // For a reload. It admits no more records, and returns whether no write is in flight or about to
  // start. With `may_write`, it first writes what it has admitted.
  bool pause(bool may_write, TimePoint now);
  void resume();
  // See `Delivery::carry_over`. Requires that pause() has returned true.
  [[nodiscard]] Result<std::vector<Assignment>> carry_over(Epochs epochs,
                                                           const DeliveryPolicy& next);

  // Call a few times a second. Returns why the pipeline must stop, if it must. Once it is stopping,
  // no record waits for a service.
  [[nodiscard]] std::optional<std::string> tick(TimePoint now, bool is_stopping);
  // Call after `on_progress`, since a worker may be waiting for memory.
  void notice_freed_memory() { workers_.notice_freed_memory(); }

  [[nodiscard]] Outages outages();
  // See `Delivery::rejected_in_a_row`.
  [[nodiscard]] size_t rejected_in_a_row();
  // See `Workers::overdue`.
  [[nodiscard]] Duration worker_overdue(TimePoint now) { return workers_.overdue(now); }

 private:
  void accept(Epoch epoch, std::unique_ptr<ProcessedChunk> chunk);
  template <class Value>
  std::vector<Value> for_each(Epochs epochs, Value (Delivery::*query)(Epoch) const);

  std::shared_ptr<const Plan> plan_;
  Hooks hooks_;
  Lanes lanes_;
  Workers workers_;
};

}  // namespace penstock
