#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sink/checkpoint.h"
#include "sink/dead_letter.h"
#include "sink/item.h"

namespace penstock {

// A record that failed before it reached a sink's writer.
struct Rejection {
  DeadLetter letter;
  // Numbers the place in the pipeline where it failed: decoding, a step, a sink's expressions.
  size_t component_index = 0;
  // That component has passed a record since its last rejection in this processed chunk, or since
  // the start.
  bool follows_pass = false;
};

struct RecordCounts {
  uint64_t read = 0;
  uint64_t dropped = 0;
  uint64_t unrouted = 0;
  uint64_t skipped_tombstones = 0;

  RecordCounts& operator+=(const RecordCounts& other) {
    read += other.read;
    dropped += other.dropped;
    unrouted += other.unrouted;
    skipped_tombstones += other.skipped_tombstones;
    return *this;
  }
};

// What a worker made of consecutive records of one partition. Any offset below `end` that has
// neither an item nor a rejection is finished.
struct ProcessedChunk {
  static constexpr size_t per_rejection = 2 * sizeof(Rejection) + 256;

  void reject(size_t component_index, DeadLetter letter) {
    rejections.push_back({std::move(letter), component_index,
                          std::exchange(ends_with_pass[component_index], 0) != 0});
  }

  // Beside its chunk, with what delivery will keep for each item and rejection.
  [[nodiscard]] size_t bytes() const {
    constexpr size_t per_item = sizeof(Item) + 96;

    return sizeof(ProcessedChunk) + storage.capacity() + items.size() * per_item +
           rejections.size() * per_rejection;
  }

  std::shared_ptr<const Chunk> chunk;
  Offset end = 0;
  // Both in offset order.
  std::vector<Item> items;
  std::vector<Rejection> rejections;
  // For each component, whether it has passed a record since its last rejection here.
  std::vector<uint8_t> ends_with_pass;
  // Its last record, if a sink has checkpoints.
  LogFingerprint log_fingerprint;
  RecordCounts counts;
  Arena storage;
  MemoryCharge charge;
};

}  // namespace penstock
