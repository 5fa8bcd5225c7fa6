#pragma once

#include <string>

#include "config/option.h"

namespace penstock::config {

// A JSON Schema (draft 7) for the files that `schema` describes, on one line. It knows each key
// and the shape of its value, but none of the checks that need code.
[[nodiscard]] std::string json_schema(const Option& schema, const std::string& title);

}  // namespace penstock::config
