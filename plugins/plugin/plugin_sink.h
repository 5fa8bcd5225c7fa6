#pragma once

#include "sink/sink_type.h"

namespace penstock::plugin {

// A sink in a shared library; see penstock_plugin.h. Reading the pipeline file loads it.
[[nodiscard]] SinkType sink_type();

}  // namespace penstock::plugin
