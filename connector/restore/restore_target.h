#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "base/wakeup.h"
#include "runtime/engine.h"

namespace penstock {

// Takes archived records through a plan, with its retries and dead letters and without a group.
// Used by one thread.
class RestoreTarget {
 public:
  // Requires a plan after `adapt_to_replay`. Once `stops` is set, it only finishes the records that
  // it has begun. Throws if a thread cannot be made.
  RestoreTarget(const std::shared_ptr<const Plan>& plan, std::unique_ptr<DeadLetterWriter> letters,
                const std::atomic<bool>& stops);

  // Requires consecutive chunks of one partition. Returns the first offset that is not finished,
  // which is their end unless it has halted.
  [[nodiscard]] Offset deliver(std::span<const std::shared_ptr<Chunk>> chunks);

  // Why it has halted, if it has.
  [[nodiscard]] Result<> status() const;
  [[nodiscard]] Totals totals() const { return reporter_.totals(); }

 private:
  // From any thread.
  void halt(std::string reason);

  const std::atomic<bool>& stops_;
  Reporter reporter_;
  Wakeup wakeup_;
  uint64_t last_epoch_ = 0;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  // Guards the status.
  mutable std::mutex mutex_;
  Result<> status_;
  Engine engine_;
};

}  // namespace penstock
