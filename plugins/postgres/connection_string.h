#pragma once

#include <string>

#include "base/result.h"

namespace penstock::postgres {

// The URL or `name=value` string as the latter, with timeouts and an encoding where it has none.
[[nodiscard]] Result<std::string> connection_string(const std::string& url);

}  // namespace penstock::postgres
