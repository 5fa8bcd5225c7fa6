#pragma once

#include "sink/sink_type.h"

namespace penstock::http {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::http
