#pragma once

#include "postgres/connection.h"
#include "postgres/target.h"

namespace penstock::postgres {

// Begins a transaction that writes the target's rows. Any failure is an outage.
[[nodiscard]] SinkResult<> begin_write(Connection& connection, const Target& target,
                                       Deadline deadline);

}  // namespace penstock::postgres
