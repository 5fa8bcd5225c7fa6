#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "config/option.h"

namespace penstock::config {

// The `Value::number` of a scalar's text. The error completes "KEY must be ...".
[[nodiscard]] Result<int64_t> read_number(const Option& option, std::string_view text);

// "from 1 to 64" or "at least 1MiB".
[[nodiscard]] std::string describe_range(const Option& option);

// Cuts a template at its `{{` and `}}`. Literal text stands at the even positions and expressions
// at the odd ones.
[[nodiscard]] Result<std::vector<std::string_view>> split_template(std::string_view text);

// Whether YAML text without quotes is a JSON number.
[[nodiscard]] bool is_json_number(std::string_view text);

// For the name of a file or folder, since `s3://bucket` would pass for the folder `s3:`.
[[nodiscard]] Result<> check_not_url(std::string_view path);

}  // namespace penstock::config
