#pragma once

#include "admin/view.h"

namespace penstock::admin {

// In Prometheus's text format. Labels come from the pipeline file and from Kafka's metadata, and
// never from a record.
[[nodiscard]] std::string to_metrics(std::span<const View> views);

}  // namespace penstock::admin
