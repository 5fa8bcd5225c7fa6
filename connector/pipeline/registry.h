#pragma once

#include "pipeline/service_plan.h"
#include "requests/registry_client.h"

namespace penstock {

// The source's registry as a service. A request's URL is a `schema_path`, and its response is the
// compiled schema.
[[nodiscard]] ServicePlan plan_registry(const http::RegistrySettings& settings,
                                        const RetryPolicy& retry, const Logger& log,
                                        config::Problems& problems);

}  // namespace penstock
