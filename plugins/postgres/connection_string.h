#pragma once

#include <string>

#include "base/result.h"

namespace penstock::postgres {

// Converts a URL or a `name=value` string to a `name=value` string. Adds timeouts where it has
// none, and always sets the client encoding to UTF8.
[[nodiscard]] Result<std::string> connection_string(const std::string& url);

}  // namespace penstock::postgres
