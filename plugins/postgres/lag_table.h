#pragma once

#include "postgres/target.h"
#include "sink/sink_admin.h"

namespace penstock::postgres {

// Writes the snapshot to the target's database. Creates the table if it is missing.
[[nodiscard]] SinkResult<> write_lag(const Target& target, const LagSnapshot& snapshot,
                                     Deadline deadline);

}  // namespace penstock::postgres
