#pragma once

#include "base/findings.h"
#include "iceberg/table.h"

namespace penstock::iceberg {

// As `Sink::inspect`. In each table it writes and removes one file.
void inspect(Warehouse& warehouse, Batch sample, Findings& findings, Deadline deadline);

}  // namespace penstock::iceberg
