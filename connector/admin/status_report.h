#pragma once

#include "admin/view.h"

namespace penstock::admin {

// For `/status`, from which the page is drawn too.
[[nodiscard]] std::string to_json(const View& view);

}  // namespace penstock::admin
