#pragma once

#include "config/option.h"

namespace penstock::kafka {

// The `properties` key. It refuses what would break the promise, and translates Java's names.
[[nodiscard]] config::Option properties_option();

}  // namespace penstock::kafka
