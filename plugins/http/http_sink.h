#pragma once

#include "sink/sink.h"

namespace penstock::http {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::http
