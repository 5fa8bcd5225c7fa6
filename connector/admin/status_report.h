#pragma once

#include "admin/view.h"

namespace penstock::admin {

// The body of `/status`. The status page shows the same data.
[[nodiscard]] std::string to_json(const View& view);

}  // namespace penstock::admin
