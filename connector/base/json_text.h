#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// `text` as a JSON string. Bytes that are not UTF-8 become `\xNN`.
[[nodiscard]] std::string json_string(std::string_view text);

// An object with a number for each name.
[[nodiscard]] std::string counts_json(const std::map<std::string, uint64_t>& counts);

// Writes the JSON of a report, a field at a time.
class JsonObject {
 public:
  // `value` is JSON already.
  JsonObject& json(std::string_view name, std::string_view value);
  JsonObject& text(std::string_view name, std::string_view value) {
    return json(name, json_string(value));
  }
  // For text that may hold a secret.
  JsonObject& redacted(std::string_view name, std::string_view value);
  template <class Number>
  JsonObject& number(std::string_view name, std::optional<Number> value) {
    return value ? number(name, *value) : json(name, "null");
  }
  // To three decimals.
  JsonObject& number(std::string_view name, double value);
  template <std::integral Number>
  JsonObject& number(std::string_view name, Number value) {
    return json(name, std::to_string(value));
  }
  JsonObject& flag(std::string_view name, bool value) {
    return json(name, value ? "true" : "false");
  }
  // Each element is JSON already.
  JsonObject& list(std::string_view name, const std::vector<std::string>& elements);
  JsonObject& texts(std::string_view name, const std::vector<std::string>& elements);

  [[nodiscard]] std::string str() const { return '{' + fields_ + '}'; }

 private:
  std::string fields_;
};

}  // namespace penstock
