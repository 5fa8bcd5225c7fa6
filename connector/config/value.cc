#include "config/value.h"

#include <algorithm>

namespace penstock::config {

const Value& Value::operator[](std::string_view name) const {
  static const Value missing;
  const auto found = std::ranges::find(children, name, &Value::key);
  return found == children.end() ? missing : *found;
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> all;
  for (const Value& child : children) {
    if (child) all.push_back(child.text);
  }
  return all;
}

}  // namespace penstock::config
