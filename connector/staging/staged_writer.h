#pragma once

#include <memory>
#include <vector>

#include "staging/encoder.h"
#include "staging/publisher.h"
#include "staging/spool.h"

namespace penstock {

// What a staged sink is made of.
struct Staging {
  std::unique_ptr<const FileFormat> format;
  std::unique_ptr<Publisher> publisher;
  // A file is sealed once it has this much. The core asks for a flush when a file is too old.
  size_t roll_size = 0;
  // If the format or the publisher has one. Files are sealed early while it is very large.
  std::shared_ptr<const Spool> spool;
  // The part of the sink's memory that the format uses while it encodes.
  size_t encoding_memory = 0;
};

// One writer for each lane. They share the staged files, so any lane may write any partition, and
// different partitions are encoded and published at the same time. After each write, the open
// files' buffers together take no more than `memory`, but for those that another lane is writing.
[[nodiscard]] std::vector<std::unique_ptr<CheckpointWriter>> make_staged_writers(Staging staging,
                                                                                 size_t memory,
                                                                                 size_t lanes);

}  // namespace penstock
