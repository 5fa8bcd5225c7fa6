#pragma once

#include "base/findings.h"
#include "postgres/target.h"

namespace penstock::postgres {

// Checks the connection, the tables, the rights and whether the sample fits. It writes nothing.
void inspect(const Target& target, Batch sample, Findings& findings, Deadline deadline);

}  // namespace penstock::postgres
