#pragma once

#include <memory>

#include "pipeline/plan.h"
#include "sink/dead_letter.h"

namespace penstock {

// Writes the plan's dead letters to Kafka: the record as it was consumed, with the `dlq.*` headers.
// Null if the plan has them off. Asks no broker, so an error is one of the settings.
[[nodiscard]] Result<std::unique_ptr<DeadLetterWriter>> open_dead_letter_topic(const Plan& plan);

}  // namespace penstock
