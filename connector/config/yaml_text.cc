#include "config/yaml_text.h"

#include <algorithm>
#include <functional>

#include "base/json_text.h"
#include "base/text.h"

namespace penstock::config {

std::string without_variables(std::string text) {
  replace_all(text, "${", "$${");
  return text;
}

std::string yaml_scalar(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_name_char(c) || c == '.' || c == '-' || c == '/' || c == ':';
  };
  const bool needs_no_quotes = !text.empty() && is_name_char(text.front()) && text.back() != ':' &&
                               to_lower(text) != "null" && std::ranges::all_of(text, is_plain);
  return needs_no_quotes ? std::string{text} : without_variables(json_string(text));
}

std::string plain_name_for(const std::string& topic) {
  std::string name = to_lower(topic).substr(0, 63);
  std::ranges::replace_if(name, std::not_fn(is_name_char), '_');
  return name;
}

}  // namespace penstock::config
