#pragma once

#include "sink/sink_type.h"

namespace penstock {

// The sink types that are compiled in, in the order of the reference.
[[nodiscard]] SinkTypes builtin_sinks();

}  // namespace penstock
