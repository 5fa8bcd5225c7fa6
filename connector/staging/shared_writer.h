#pragma once

#include <memory>
#include <vector>

#include "staging/shared_publisher.h"
#include "staging/spool.h"

namespace penstock {

// What a staged sink is made of, if its partitions share files.
struct SharedStaging {
  std::unique_ptr<SharedPublisher> publisher;
  // Everything is published after the write in which one file reaches this size.
  size_t roll_size = SIZE_MAX;
  // These two are as in `Staging`.
  std::shared_ptr<const Spool> spool;
  size_t encoding_memory = 0;
};

// One writer for each lane. Each fills files of its own, with the records of any partition. A flush
// of one partition publishes all files of all lanes. If that cannot be done, because one partition
// has another owner by now, the staged records of all partitions are read again.
[[nodiscard]] std::vector<std::unique_ptr<CheckpointWriter>> make_shared_writers(
    SharedStaging staging, size_t memory, size_t lanes);

}  // namespace penstock
