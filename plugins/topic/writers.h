#pragma once

#include <memory>

#include "sink/sink.h"
#include "topic/item_producer.h"

namespace penstock::topic {

// A write counts once all in-sync replicas have it.
[[nodiscard]] std::unique_ptr<Writer> make_writer(const TopicSettings& destination,
                                                  const SinkContext& context);

// Each write is a transaction. Its checkpoints are the group's commits, and its fence is the
// group's generation.
[[nodiscard]] std::unique_ptr<CheckpointWriter> make_transactional_writer(
    const TopicSettings& destination, const SinkContext& context);

}  // namespace penstock::topic
