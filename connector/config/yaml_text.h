#pragma once

#include <string>
#include <string_view>

// For writing a pipeline file.
namespace penstock::config {

// Escapes each `${`, so that it is not read as a variable.
[[nodiscard]] std::string without_variables(std::string text);

// YAML that is read back as exactly that text. It has quotes only if it needs them.
[[nodiscard]] std::string yaml_scalar(std::string_view text);

// The topic's name with only letters, digits and underscores, for a table or a file.
[[nodiscard]] std::string plain_name_for(const std::string& topic);

}  // namespace penstock::config
