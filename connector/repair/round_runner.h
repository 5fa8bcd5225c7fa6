#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "base/wakeup.h"
#include "runtime/engine.h"

namespace penstock {

// Takes records through a plan, with its retries and dead letters and without a group, one round at
// a time. Used by one thread.
class RoundRunner {
 public:
  // Consecutive chunks of one partition.
  struct Range {
    Offset start = 0;
    Offset end = 0;
    std::vector<std::shared_ptr<Chunk>> chunks;
  };

  // Requires a plan after `adapt_to_replay`. Once `stops` is set, it only finishes the records that
  // it has begun. `reporter` must outlive this. Throws if a thread cannot be made.
  RoundRunner(std::shared_ptr<const Plan> plan, const SinkContext& context,
              std::unique_ptr<DeadLetterWriter> letters, Reporter& reporter,
              const std::atomic<bool>& stops,
              std::function<void(ProcessedChunk&)> filter_items = {});

  // Returns the first offset of each range that is not finished, which is its end unless it has
  // halted.
  [[nodiscard]] Offsets deliver(const std::map<Partition, Range>& round);

  // Why it has halted, if it has.
  [[nodiscard]] Result<> status() const;

 private:
  // From any thread.
  void halt(std::string reason);

  const std::atomic<bool>& stops_;
  Wakeup wakeup_;
  uint64_t last_epoch_ = 0;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  // Guards the status.
  mutable std::mutex mutex_;
  Result<> status_;
  Engine engine_;
};

}  // namespace penstock
