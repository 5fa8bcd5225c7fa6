#pragma once

#include "sink/sink.h"

// The sink `type: kafka`.
namespace penstock::topic {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::topic
