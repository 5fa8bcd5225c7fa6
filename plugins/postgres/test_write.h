#pragma once

#include "postgres/target.h"
#include "sink/failure.h"

namespace penstock::postgres {

// See `WriteTester`. It writes in a transaction that is rolled back, so constraints and triggers
// have their say, and sequences advance. It creates no table or column, and leaves truncates out.
[[nodiscard]] SinkResult<std::vector<Failure>> test_write(const Target& target, Batch batch,
                                                          Deadline deadline);

}  // namespace penstock::postgres
