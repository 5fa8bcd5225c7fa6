#pragma once

#include "sink/sink_type.h"

namespace penstock::postgres {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::postgres
