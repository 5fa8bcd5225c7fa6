#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "delivery/processed_chunk.h"
#include "runtime/callers.h"
#include "runtime/partition_work.h"

namespace penstock {

class Processor;

// The threads that turn chunks into processed chunks. Those of one partition come out in order,
// even if several workers have made them. Thread-safe.
class Workers {
 public:
  // Both are called from the workers' threads.
  struct Outputs {
    std::function<void(Epoch, std::unique_ptr<ProcessedChunk>)> on_processed_chunk;
    std::function<void(std::string)> on_failure;
  };

  // `memory` is the account of all partitions together. If a thread cannot be made it throws, and
  // leaves none behind.
  Workers(const Plan& plan, std::shared_ptr<const MemoryAccount> memory, Reporter& reporter,
          Outputs outputs);
  ~Workers();

  // The chunk's processed chunks are charged to the chunk's account.
  void submit(Epoch epoch, std::shared_ptr<const Chunk> chunk);
  // Drops what waits. A processed chunk in the making may still come out.
  void cancel(Epoch epoch);
  void notice_freed_memory();

  // How far the slowest worker is past the time that its scripts could take at their limits.
  [[nodiscard]] Duration overdue(TimePoint now);

  [[nodiscard]] Callers& callers() { return callers_; }

 private:
  struct Assigned {
    PartitionWork work;
    // Of the processed chunks that have come out.
    std::shared_ptr<MemoryAccount> output_memory;
    bool is_ready = false;
  };

  void close();
  // Adds it to the ready if it has something to do, and returns whether it did.
  bool enlist(Epoch epoch, Assigned& partition);
  void wake(Epoch epoch);
  void run();
  // Returns false on closing.
  bool work_until_spent();
  std::optional<Epoch> take_ready();
  // Runs without the lock.
  void take_turn(Processor& processor, Epoch epoch, const PartitionWork::Turn& turn,
                 const std::shared_ptr<MemoryAccount>& output_memory) const;

  const Plan& plan_;
  std::shared_ptr<const MemoryAccount> memory_;
  Outputs outputs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Epoch, Assigned> partitions_;
  // Those with something for another worker to do.
  std::deque<Epoch> ready_;
  // When each busy worker took its work.
  std::multiset<TimePoint> busy_since_;
  bool is_closing_ = false;
  // Its threads call wake(), and the workers call it.
  Callers callers_;
  std::vector<std::jthread> threads_;
};

}  // namespace penstock
