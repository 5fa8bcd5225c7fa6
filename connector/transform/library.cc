#include "transform/library.h"

#include <algorithm>

#include "lua_library.h"

namespace penstock {

std::vector<std::string> library_scripts() {
  std::vector<std::string> names;
  for (const auto& [file, text] : embedded::lua_library) {
    if (!file.contains('/')) names.emplace_back(file.substr(0, file.rfind('.')));
  }
  return names;
}

std::optional<std::string_view> library_text(std::string_view file) {
  const auto* found = std::ranges::find(embedded::lua_library, file, &embedded::File::name);
  return found == embedded::lua_library.end() ? std::nullopt : std::optional{found->text};
}

}  // namespace penstock
