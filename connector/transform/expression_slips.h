#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Advice on expressions that are not what their writer meant.
namespace penstock {

// Refuses valid Lua that is almost certainly a mistake and would give wrong results silently.
// `params` is JSON, or empty.
[[nodiscard]] Result<> check_for_slips(const std::string& text, std::string_view params);

[[nodiscard]] std::string_view syntax_hint(std::string_view text);

// Starts with a semicolon.
[[nodiscard]] std::string unknown_name_hint(const std::string& name);

}  // namespace penstock
