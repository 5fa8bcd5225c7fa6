#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include <set>
#include "delivery/processed_chunk.h"
#include "pipeline/partition_backlog.h"
#include "runtime/callers.h"

namespace penstock {

// The threads that turn chunks into processed chunks. A partition is with one worker at a time, so
// its processed chunks come out in order. Thread-safe.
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
  struct PartitionWork {
    // Not yet in the backlog, which a worker may be busy with.
    std::vector<std::shared_ptr<const Chunk>> arrivals;
    std::shared_ptr<PartitionBacklog> backlog;
    std::shared_ptr<MemoryAccount> output_memory;
    // It is among the ready, or with a worker.
    bool is_active = false;
    // A chunk or an answer has come since a worker last took it.
    bool has_news = false;
  };

  void close();
  void announce(Epoch epoch, PartitionWork& partition);
  void wake(Epoch epoch);
  void run();
  // Returns false on closing.
  bool work_until_spent();
  std::optional<Epoch> take_ready();

  const Plan& plan_;
  std::shared_ptr<const MemoryAccount> memory_;
  Outputs outputs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Epoch, PartitionWork> partitions_;
  // Those with something to do and no worker.
  std::deque<Epoch> ready_;
  // When each busy worker took its work.
  std::multiset<TimePoint> busy_since_;
  bool is_closing_ = false;
  // Its threads call wake(), and the workers call it.
  Callers callers_;
  std::vector<std::jthread> threads_;
};

}  // namespace penstock
