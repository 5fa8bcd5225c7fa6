#pragma once

#include "config/option.h"
#include "decode/framing.h"
#include "pipeline/service_plan.h"

// A schema registry, by Confluent's REST interface.
namespace penstock {

// The `source.registry` key.
[[nodiscard]] config::Option registry_option();

// Its callers answer with the compiled schema, having fetched all that it refers to.
[[nodiscard]] ServicePlan plan_registry(const config::Value& settings, const RetryPolicy& retry,
                                        config::Problems& problems);

// A number is asked for with the topic's subject, by which the registry finds its context.
[[nodiscard]] CallRequest schema_question(SchemaId id, std::string_view topic, Side side);

}  // namespace penstock
