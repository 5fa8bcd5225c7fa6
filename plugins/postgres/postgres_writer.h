#pragma once

#include <memory>

#include "postgres/target.h"
#include "sink/sink.h"

namespace penstock::postgres {

// Writes each batch in one transaction. It reads the table's columns whenever it connects, and
// connects anew after the sink was unavailable.
[[nodiscard]] std::unique_ptr<Writer> make_writer(Target target);

}  // namespace penstock::postgres
