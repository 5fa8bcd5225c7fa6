#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The scripts of lua/, which are built into the program.
namespace penstock {

// The names that `use` accepts.
[[nodiscard]] std::vector<std::string> library_scripts();

// `file` is its path within lua/.
[[nodiscard]] std::optional<std::string_view> library_text(std::string_view file);

}  // namespace penstock
