#include "base/json_text.h"

#include <algorithm>

#include "base/result.h"
#include "base/secrets.h"
#include "base/text.h"

namespace penstock {

std::string json_string(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, is_utf8(text) ? text : printable(text, 4 * text.size()));
  return quoted;
}

std::string counts_json(const std::map<std::string, uint64_t>& counts) {
  JsonObject json;
  for (const auto& [name, count] : counts) json.number(name, count);
  return json.str();
}

JsonObject& JsonObject::json(std::string_view name, std::string_view value) {
  fields_.append(fields_.empty() ? "" : ",").append(json_string(name)).append(":").append(value);
  return *this;
}

JsonObject& JsonObject::list(std::string_view name, const std::vector<std::string>& elements) {
  return json(name, '[' + join(elements, ",") + ']');
}

JsonObject& JsonObject::texts(std::string_view name, const std::vector<std::string>& elements) {
  std::vector<std::string> quoted;
  std::ranges::transform(elements, std::back_inserter(quoted), json_string);
  return list(name, quoted);
}

JsonObject& JsonObject::redacted(std::string_view name, std::string_view value) {
  return text(name, secrets::redact(std::string{value}));
}

JsonObject& JsonObject::number(std::string_view name, double value) {
  return json(name, fmt::format("{:.3f}", value));
}

}  // namespace penstock
