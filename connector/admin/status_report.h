#pragma once

#include "admin/view.h"

namespace penstock::admin {

// The body of `/status`. The status page shows the same data.
[[nodiscard]] std::string to_json(const View& view);
// The same for many pipelines: a summary of each, the worst first.
[[nodiscard]] std::string to_overview_json(std::span<const View> views);

}  // namespace penstock::admin
