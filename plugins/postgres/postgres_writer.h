#pragma once

#include <memory>

#include "postgres/target.h"
#include "sink/sink.h"

namespace penstock::postgres {

// Each writer writes a batch in one transaction, and reconnects after the sink was unavailable.
[[nodiscard]] std::unique_ptr<Writer> make_writer(const Target& target, const std::string& group);
[[nodiscard]] std::unique_ptr<CheckpointWriter> make_checkpoint_writer(const Target& target,
                                                                       const std::string& group);

// See `StoredOffsetsSink::make_replay_writer`.
[[nodiscard]] std::unique_ptr<Writer> make_replay_writer(const Target& target,
                                                         const std::string& group);

}  // namespace penstock::postgres
