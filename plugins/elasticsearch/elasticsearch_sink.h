#pragma once

#include "sink/sink_type.h"

namespace penstock::elasticsearch {

[[nodiscard]] SinkType sink_type();

}  // namespace penstock::elasticsearch
