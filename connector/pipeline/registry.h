#pragma once

#include <cstdint>

#include "config/option.h"
#include "pipeline/service_plan.h"

// A schema registry, by Confluent's REST interface.
namespace penstock {

// The `source.registry` key.
[[nodiscard]] config::Option registry_option();

// Its callers answer with the compiled schema, having fetched all that it refers to.
[[nodiscard]] ServicePlan plan_registry(const config::Value& settings, const RetryPolicy& retry,
                                        config::Problems& problems);

[[nodiscard]] Question schema_question(uint32_t id);

}  // namespace penstock
