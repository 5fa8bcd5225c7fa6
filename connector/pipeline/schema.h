#pragma once

#include "config/option.h"
#include "sink/sink.h"

namespace penstock {

// Every key of a pipeline file.
[[nodiscard]] config::Option pipeline_schema(const SinkTypes& sink_types);

}  // namespace penstock
