#pragma once

#include <deque>
#include <memory>

#include "pipeline/partition_backlog.h"

namespace penstock {

// The chunks of one partition that wait for workers, or are with them. It cuts them into slices,
// which several workers can process side by side. Only the first slice may hand on its results, so
// they leave in order. Not thread-safe, except that a taken slice belongs to its worker.
class PartitionWork {
 public:
  struct Slice {
    PartitionBacklog backlog;
    // What it has made before it became the first. It makes no more until that is handed on.
    std::unique_ptr<ProcessedChunk> held;
  };

  struct Turn {
    std::shared_ptr<Slice> slice;
    bool is_first = false;
  };

  // With one slice, that gets all the chunks, so that look-ups can run ahead across them. `wake`
  // and `waiting_memory` are for the backlogs.
  PartitionWork(size_t most_slices, Wake wake, std::shared_ptr<MemoryAccount> waiting_memory)
      : most_slices_(most_slices),
        wake_(std::move(wake)),
        waiting_memory_(std::move(waiting_memory)) {}

  void add(std::shared_ptr<const Chunk> chunk) { arrivals_.push_back(std::move(chunk)); }
  // A call that a slice may wait for is done.
  void note_answer();

  enum class Next : uint8_t { nothing, hand_on, process_first, process_later };
  // What take() would give a worker to do.
  [[nodiscard]] Next next() const;
  // Requires something to do.
  Turn take();
  void give_back(const Slice& slice);

 private:
  struct Entry {
    std::shared_ptr<Slice> slice;
    bool is_taken = false;
    // An answer has come since a worker last took it.
    bool has_news = false;
  };

  // The position of the slice to take, which may be a new one at the end.
  [[nodiscard]] std::optional<size_t> find_next() const;

  size_t most_slices_;
  Wake wake_;
  std::shared_ptr<MemoryAccount> waiting_memory_;
  std::deque<Entry> slices_;
  // In no slice yet.
  std::deque<std::shared_ptr<const Chunk>> arrivals_;
};

}  // namespace penstock
