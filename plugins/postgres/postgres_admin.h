#pragma once

#include "postgres/target.h"
#include "sink/sink.h"

namespace penstock::postgres {

[[nodiscard]] SinkAdmin make_admin(const Target& target);

}  // namespace penstock::postgres
