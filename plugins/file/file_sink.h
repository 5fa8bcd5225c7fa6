#pragma once

#include "sink/sink.h"

namespace penstock::file {

[[nodiscard]] SinkType sink_type();
[[nodiscard]] SinkType stdout_sink_type();

}  // namespace penstock::file
