#pragma once

#include "sink/sink_type.h"

namespace penstock::iceberg {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::iceberg
