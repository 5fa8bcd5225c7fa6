#pragma once

#include <string>

#include "sink/sink.h"

namespace penstock::postgres {

[[nodiscard]] SinkType sink_type();
[[nodiscard]] std::string library_version();

}  // namespace penstock::postgres
