#pragma once

#include "sink/sink_draft.h"

namespace penstock::postgres {

[[nodiscard]] const SinkDraft& sink_draft();

}  // namespace penstock::postgres
