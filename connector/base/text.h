#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

[[nodiscard]] bool is_utf8(std::string_view text);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string_view without_bom(std::string_view text);
[[nodiscard]] std::string to_lower(std::string_view text);
// `eventId`, `Event ID` and `event-id` give `event_id`. Only ASCII changes, and a name that has
// neither a letter nor a digit stays as it is.
[[nodiscard]] std::string to_snake_case(std::string_view name);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);
void replace_all(std::string& text, std::string_view from, std::string_view to);

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_name_char(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

// One line of valid UTF-8 that a terminal shows as it is: control characters and stray bytes
// become `\xNN`. Text past `limit` bytes of output is replaced by "...".
[[nodiscard]] std::string printable(std::string_view text, size_t limit);

// `; did you mean "table"?` if one of `known` is close to `given`, else nothing.
[[nodiscard]] std::string suggestion(std::string_view given, std::span<const std::string> known);

// Appends `text`, which must be UTF-8, with its quotes.
void append_json_string(std::string& out, std::string_view text);

[[nodiscard]] std::string base64(std::string_view bytes);
// Takes either alphabet, with or without padding.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);
void append_hex(std::string& out, std::string_view bytes);

}  // namespace penstock
