#pragma once

#include <expected>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "base/secrets.h"

namespace penstock::config {

struct VariableError {
  // The text is well formed, but the variable is unset or the file cannot be read here.
  bool is_unset = false;
  std::string message;
};

// Replaces `${VAR}`, `${VAR:-default}` and `${file:PATH}`. What is put in is not looked at again.
// Files, and variables whose names sound secret, are remembered as secrets.
struct Variables {
  // A relative PATH starts at `folder`.
  [[nodiscard]] std::expected<std::string, VariableError> expand(
      std::string_view text, const std::filesystem::path& folder, const Secrets& secrets) const;

  // Found before the environment's.
  std::map<std::string, std::string> extra;
};

// For Lua, where a variable's text would become code: only resolves `$${`, and refuses `${`.
[[nodiscard]] std::expected<std::string, VariableError> refuse_variables(std::string_view text);

}  // namespace penstock::config
