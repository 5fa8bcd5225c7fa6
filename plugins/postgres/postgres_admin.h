#pragma once

#include "postgres/target.h"
#include "sink/sink_admin.h"

// The functions of `OffsetStore`, for an exactly-once sink.
namespace penstock::postgres {

[[nodiscard]] SinkResult<Offsets> read_offsets(const Target& target, const SinkContext& context,
                                               const std::vector<Partition>& partitions,
                                               Deadline deadline);
[[nodiscard]] SinkResult<> move_offsets(const Target& target, const SinkContext& context,
                                        const Offsets& offsets, Deadline deadline);
[[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const Target& target,
                                                           const SinkContext& context,
                                                           const Partition& partition, Offset first,
                                                           Offset last, Deadline deadline);

}  // namespace penstock::postgres
