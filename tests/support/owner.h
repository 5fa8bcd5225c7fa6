#pragma once

#include <memory>

#include "sink/write_once.h"

namespace penstock {

// One member's hold on the partition that `Offline` feeds, in a sink with checkpoints.
struct Owner {
  explicit Owner(std::unique_ptr<CheckpointWriter> its_writer, Offset start = 40)
      : writer(std::move(its_writer)),
        update{.partition = {"orders", 3}, .stored = {.next = start}, .is_released = &is_released} {
  }

  WriteResult write(Batch batch, bool flushes = true) {
    update.to = batch.empty() ? update.to : batch.back()->message->offset + 1;
    update.must_flush = flushes;
    update.is_behind = false;
    const auto trust_log = [](const Checkpoints&, Deadline) { return std::vector<Partition>{}; };
    return write_once(*writer, {batch, {&update, 1}}, trust_log,
                      Clock::now() + std::chrono::seconds{20});
  }

  std::unique_ptr<CheckpointWriter> writer;
  std::atomic<bool> is_released = false;
  CheckpointUpdate update;
};

}  // namespace penstock
