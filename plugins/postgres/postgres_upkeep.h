#pragma once

#include "postgres/target.h"
#include "sink/sink.h"

namespace penstock::postgres {

[[nodiscard]] Upkeep make_upkeep(const Target& target);

}  // namespace penstock::postgres
