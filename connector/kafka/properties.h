#pragma once

#include "config/option.h"

namespace penstock::kafka {

// The `properties` key. It refuses properties that would break the delivery guarantee. It also
// refuses the Java client's names, and says what to write instead.
[[nodiscard]] config::Option properties_option();

}  // namespace penstock::kafka
