#pragma once

#include <functional>
#include <memory>

#include "runtime/lanes.h"
#include "runtime/workers.h"

namespace penstock {

using Outages = std::map<Destination, Outage>;

// The threads of one plan, from chunks to durable writes. A reload replaces it, and a replay runs
// one without a group. The destructor waits for the writes and calls in flight.
class Engine {
 public:
  // All are called from the engine's threads.
  struct Hooks {
    // Something is finished, or memory is free.
    std::function<void()> on_progress;
    std::function<void(std::string)> on_failure;
    // If set, it may change each processed chunk before delivery gets it.
    std::function<void(ProcessedChunk&)> filter_items;
  };

  // `letters` is null if dead letters are off. `memory` is the account of all chunks together.
  // Throws if a thread cannot be made. No sink is opened before `lanes().start()`.
  Engine(std::shared_ptr<const Plan> plan, const SinkContext& context,
         std::unique_ptr<DeadLetterWriter> letters, Reporter& reporter,
         std::shared_ptr<const MemoryAccount> memory, Hooks hooks);

  [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }
  [[nodiscard]] Lanes& lanes() { return lanes_; }
  [[nodiscard]] Workers& workers() { return workers_; }

  // Call a few times a second. Returns why the pipeline must stop, if it must. Once it is stopping,
  // no record waits for a service.
  [[nodiscard]] std::optional<std::string> tick(TimePoint now, bool is_stopping);

  [[nodiscard]] Outages outages();

 private:
  void accept(Epoch epoch, std::unique_ptr<ProcessedChunk> processed_chunk);

  std::shared_ptr<const Plan> plan_;
  Hooks hooks_;
  Lanes lanes_;
  Workers workers_;
};

}  // namespace penstock
