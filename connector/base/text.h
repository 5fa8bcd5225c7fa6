#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// `a == b`, for loops over names and short values, where the call of `memcmp` is most of the cost.
[[nodiscard, gnu::always_inline]] inline bool is_same_text(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto same_at = [&]<class Word>(Word /*width*/, size_t at) {
    return std::memcmp(a.begin() + at, b.begin() + at, sizeof(Word)) == 0;
  };
  // The first and the last word, which may overlap.
  const auto same_ends = [&](auto word) {
    return same_at(word, 0) && same_at(word, size - sizeof word);
  };
  if (size > 2 * sizeof(uint64_t)) return a == b;
  if (size >= sizeof(uint64_t)) return same_ends(uint64_t{});
  if (size >= sizeof(uint32_t)) return same_ends(uint32_t{});
  return size >= sizeof(uint16_t) ? same_ends(uint16_t{}) : size == 0 || a.front() == b.front();
}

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
