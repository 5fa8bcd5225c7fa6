#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "delivery/parcel.h"
#include "pipeline/plan.h"

namespace penstock {

// The threads that turn chunks into parcels. A partition is with one worker at a time, so its
// parcels come out in order. Thread-safe.
class Workers {
 public:
  // Both are called from the workers' threads.
  struct Outputs {
    std::function<void(Epoch, std::unique_ptr<Parcel>)> on_parcel;
    std::function<void(std::string)> on_failure;
  };

  // `memory` is the account of all partitions together.
  Workers(const Plan& plan, std::shared_ptr<const MemoryAccount> memory, Outputs outputs);
  ~Workers();

  // The chunk's parcels are charged to the chunk's account.
  void submit(Epoch epoch, std::shared_ptr<const Chunk> chunk);
  // Drops what waits. A parcel in the making may still come out.
  void cancel(Epoch epoch);
  void notice_freed_memory();

 private:
  struct Backlog {
    std::deque<std::shared_ptr<const Chunk>> chunks;
    // In the first chunk.
    size_t next_message = 0;
    std::shared_ptr<MemoryAccount> parcels;
  };

  void run();
  // Returns false on closing.
  bool work_until_spent();
  std::optional<Epoch> take_ready();

  const Plan& plan_;
  std::shared_ptr<const MemoryAccount> memory_;
  Outputs outputs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Epoch, Backlog> backlogs_;
  // Those with chunks and no worker.
  std::deque<Epoch> ready_;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace penstock
