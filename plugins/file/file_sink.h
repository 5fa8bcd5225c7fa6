#pragma once

#include "sink/sink_type.h"

namespace penstock::file {

[[nodiscard]] SinkType sink_type();
[[nodiscard]] SinkType stdout_sink_type();

}  // namespace penstock::file
