#pragma once

#include <memory>

#include "postgres/target.h"
#include "sink/sink.h"
#include "sink/sink_context.h"

namespace penstock::postgres {

// Each writer writes a batch in one transaction, and reconnects after the sink was unavailable.
[[nodiscard]] std::unique_ptr<Writer> make_writer(const Target& target, const SinkContext& context);
[[nodiscard]] std::unique_ptr<CheckpointWriter> make_checkpoint_writer(const Target& target,
                                                                       const SinkContext& context);

// See `StoredOffsetsSink::make_replay_writer`.
[[nodiscard]] std::unique_ptr<Writer> make_replay_writer(const Target& target,
                                                         const SinkContext& context);

}  // namespace penstock::postgres
