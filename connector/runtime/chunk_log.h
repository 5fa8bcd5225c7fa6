#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "record/message.h"

namespace penstock {

// Finds one partition's chunks for as long as something else holds them, so that a reload need not
// fetch them again. Kafka's client fetches nothing during a rebalance, and one may follow at once.
class ChunkLog {
 public:
  using Chunks = std::vector<std::shared_ptr<const Chunk>>;

  // Requires the chunks in order.
  void add(const std::shared_ptr<const Chunk>& chunk);

  // Chunks with just the records from `start` up to `end`, the end of the last that was added.
  // Empty if some have been freed.
  [[nodiscard]] std::optional<Chunks> between(Offset start, Offset end) const;

 private:
  std::deque<std::weak_ptr<const Chunk>> chunks_;
};

}  // namespace penstock
