#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/problems.h"

namespace penstock::config {

// A YAML value with its aliases and merges resolved, and no scalar interpreted.
struct Yaml {
  enum class Kind : uint8_t { empty, scalar, list, map };

  [[nodiscard]] const Yaml* find(std::string_view name) const;

  Kind kind = Kind::empty;
  // In a map, its key; `where` is then the key's place.
  std::string key;
  Where where;
  std::string scalar;
  bool quoted = false;
  // A map or list in brackets.
  bool is_flow = false;
  int first_line = 0;
  std::vector<Yaml> children;
};

// Empty if nothing can be made of the text. Lesser faults, such as a repeated key, are reported
// and the rest is returned.
[[nodiscard]] std::optional<Yaml> parse_yaml(const std::string& text, const std::string& file,
                                             Problems& problems);

}  // namespace penstock::config
