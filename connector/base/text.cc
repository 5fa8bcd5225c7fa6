#include "base/text.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/json_specials.h"

namespace penstock {
namespace {

// Edits that turn one text into the other, a swap of neighbours counting as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// The first character of `text`, or nothing if it is a control character or not UTF-8.
std::string_view visible_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return text.substr(0, lead >= 0x20 && lead != 0x7F ? 1 : 0);
  const auto character = text.substr(0, static_cast<size_t>(std::countl_one(lead)));
  return is_utf8(character) && character >= "\u00A0" ? character : std::string_view{};
}

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// Requires a capital at `at`, and a character before it. `HTTPStatus` has two words, `URLs` one.
bool starts_word(std::string_view name, size_t at) {
  const auto is_lower_at = [&](size_t i) { return i < name.size() && is_lower(name[i]); };
  if (!is_upper(name[at - 1])) return true;
  return is_lower_at(at + 1) && (name[at + 1] != 's' || is_lower_at(at + 2));
}

}  // namespace

std::string to_snake_case(std::string_view name) {
  std::string snake;
  bool has_gap = false;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (is_ascii(c) && !is_name_char(c)) {
      has_gap = true;
      continue;
    }
    if (!snake.empty() && snake.back() != '_' && c != '_' &&
        (has_gap || (is_upper(c) && starts_word(name, i))))
      snake += '_';
    snake += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    has_gap = false;
  }
  return snake.empty() ? std::string{name} : snake;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view bom = "\xEF\xBB\xBF";
  return text.starts_with(bom) ? text.substr(bom.size()) : text;
}

std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const auto& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string replaced;
  size_t done = 0;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    replaced.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done > 0) text = replaced.append(text, done);
}

std::string printable(std::string_view text, size_t limit) {
  std::string out;
  while (!text.empty()) {
    if (out.size() >= limit) return out + "...";
    const auto character = visible_character(text);
    if (character.empty()) {
      out += "\\x";
      append_hex(out, text.substr(0, 1));
    }
    out += character;
    text.remove_prefix(std::max<size_t>(character.size(), 1));
  }
  return out;
}

std::string suggestion(std::string_view given, std::span<const std::string> known) {
  const std::string lower = to_lower(given.substr(0, 100));
  size_t best = (lower.size() + 1) / 3 + 1;
  std::string_view closest;
  for (const auto& candidate : known) {
    const size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance < best) {
      best = distance;
      closest = candidate;
    }
  }
  return closest.empty() ? "" : fmt::format(R"(; did you mean "{}"?)", closest);
}

void append_json_string(std::string& out, std::string_view text) {
  constexpr std::string_view special = "\"\\\n\r\t";
  constexpr std::string_view spelled = "\"\\nrt";
  out += '"';
  for (;;) {
    const char* found = json::find_special(text.begin(), text.end());
    out += std::string_view{text.begin(), found};
    if (found == text.end()) break;
    out += '\\';
    if (const size_t which = special.find(*found); which != std::string_view::npos) {
      out += spelled[which];
    } else {
      append_hex(out += "u00", {found, 1});
    }
    text = {found + 1, text.end()};
  }
  out += '"';
}

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  const absl::string_view encoded{text.begin(), text.size()};
  std::string bytes;
  if (absl::Base64Unescape(encoded, &bytes) || absl::WebSafeBase64Unescape(encoded, &bytes))
    return bytes;
  return std::nullopt;
}

void append_hex(std::string& out, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  out.resize(out.size() + 2 * bytes.size());
  char* at = out.data() + out.size() - 2 * bytes.size();
  for (const char c : bytes) {
    *at++ = digits[static_cast<unsigned char>(c) / 16];
    *at++ = digits[static_cast<unsigned char>(c) % 16];
  }
}

}  // namespace penstock
