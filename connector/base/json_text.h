#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// JSON as text. Record data goes into reports this way, because a JSON library would convert its
// numbers and drop its duplicate names. For all else, see base/json_report.h.
namespace penstock {

// Returns UTF-8 text unchanged. In other text, invalid bytes and control characters become `\xNN`.
[[nodiscard]] std::string escape_invalid_utf8(std::string_view text);

// `text` as a JSON string, after `escape_invalid_utf8`.
[[nodiscard]] std::string json_string(std::string_view text);

// Names with their values. Each value is JSON text already.
using JsonFields = std::vector<std::pair<std::string, std::string>>;

// These copy each value as it is, without checking it.
[[nodiscard]] std::string join_json_object(const JsonFields& fields);
[[nodiscard]] std::string join_json_array(const std::vector<std::string>& elements);

}  // namespace penstock
