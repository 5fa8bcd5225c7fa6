#pragma once

#include <memory>

#include "sink/shipping.h"

namespace penstock {

// One member's hold on the partition that `Offline` feeds, in a sink with checkpoints.
struct Owner {
  explicit Owner(std::unique_ptr<CheckpointWriter> its_writer, Offset start = 40)
      : writer(std::move(its_writer)),
        advance{
            .partition = {"orders", 3}, .stored = {.next = start}, .is_released = &is_released} {}

  WriteResult write(Batch batch, bool flushes = true) {
    advance.to = batch.empty() ? advance.to : batch.back()->message->offset + 1;
    advance.must_flush = flushes;
    advance.is_behind = false;
    const auto trust_log = [](const Checkpoints&, Deadline) { return std::vector<Partition>{}; };
    return ship(*writer, {batch, {&advance, 1}}, trust_log,
                Clock::now() + std::chrono::seconds{20});
  }

  std::unique_ptr<CheckpointWriter> writer;
  std::atomic<bool> is_released = false;
  Advance advance;
};

}  // namespace penstock
