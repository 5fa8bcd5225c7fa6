#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// What the librdkafka of this build can do.
namespace penstock::kafka {

[[nodiscard]] std::string library_version();
[[nodiscard]] bool library_is_at_least(int major, int minor, int patch = 0);
[[nodiscard]] bool library_has(std::string_view feature);

// The message for a feature that this build lacks, with the remedy.
[[nodiscard]] std::string needs_newer_library(std::string_view feature);

// Whether the library knows the property and takes the value.
[[nodiscard]] Result<> library_accepts(const std::string& name, const std::string& value);

}  // namespace penstock::kafka
