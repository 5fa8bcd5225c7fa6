#pragma once

#include <memory>

#include "postgres/target.h"
#include "sink/row_change.h"

namespace penstock::postgres {

// Requires a target that `goes_by_key`. It reads each table's definition once.
[[nodiscard]] std::unique_ptr<RowIdentifier> make_row_identifier(Target target);

}  // namespace penstock::postgres
