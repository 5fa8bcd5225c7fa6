#pragma once

#include "sink/sink_type.h"

// The sink `type: kafka`.
namespace penstock::topic {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::topic
