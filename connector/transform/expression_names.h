#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace penstock {

inline constexpr const char* expression_chunk_name = "=expression";

// The names that a Lua expression takes from outside itself, or why it is no expression.
[[nodiscard]] Result<std::vector<std::string>> expression_names(const std::string& text);

// Lua's message without its leading `expression:1: `.
[[nodiscard]] std::string without_chunk_name(std::string message);

}  // namespace penstock
