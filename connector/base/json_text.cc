#include "base/json_text.h"

#include "base/text.h"

namespace penstock {

std::string escape_invalid_utf8(std::string_view text) {
  return is_utf8(text) ? std::string{text} : printable(text, 4 * text.size());
}

std::string json_string(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, escape_invalid_utf8(text));
  return quoted;
}

std::string join_json_object(const JsonFields& fields) {
  std::vector<std::string> members;
  members.reserve(fields.size());
  for (const auto& [name, value] : fields) members.push_back(json_string(name) + ':' + value);
  return '{' + join(members, ",") + '}';
}

std::string join_json_array(const std::vector<std::string>& elements) {
  return '[' + join(elements, ",") + ']';
}

}  // namespace penstock
