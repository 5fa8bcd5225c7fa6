#pragma once

#include <memory>

#include "sink/sink.h"
#include "topic/outbox.h"

namespace penstock::topic {

// A write counts once all in-sync replicas have it.
[[nodiscard]] std::unique_ptr<Writer> make_writer(const Destination& destination,
                                                  const Surroundings& around);

// Each write is a transaction. Its checkpoints are the group's commits, and its fence is the
// group's generation.
[[nodiscard]] std::unique_ptr<CheckpointWriter> make_transactional_writer(
    const Destination& destination, const Surroundings& around);

}  // namespace penstock::topic
