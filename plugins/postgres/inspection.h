#pragma once

#include "base/findings.h"
#include "postgres/target.h"

namespace penstock::postgres {

// Tries the connection, the tables, the rights and how the sample fits. It writes nothing.
void inspect(const Target& target, Batch sample, Findings& findings, Deadline deadline);

}  // namespace penstock::postgres
