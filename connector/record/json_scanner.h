#pragma once

#include <charconv>

#include "base/json_specials.h"
#include "base/text.h"
#include "record/document.h"

// The tokens of RFC 8259. Only record/ includes this.
namespace penstock::json {

inline constexpr std::string_view escape_letters = "\"\\/bfnrt";

inline std::optional<uint32_t> read_code_unit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 4) return std::nullopt;
  const char* stop = std::from_chars(text.begin(), text.begin() + 4, unit, 16).ptr;
  return stop == text.begin() + 4 ? std::optional{unit} : std::nullopt;
}

// Resolves the escapes of a checked string's content.
[[nodiscard]] std::string unescape(std::string_view text);

// Numbers are checked but not converted. Each step takes a position and returns the one after it,
// which keeps it in a register. After a fault it returns null, and error() says why.
class Scanner {
 protected:
  explicit Scanner(std::string_view text) : begin_(text.begin()), end_(text.end()) {}

  // Whether only space follows the root value, which ends at `at`.
  bool is_complete(const char* at) {
    if (at == nullptr) return false;
    at = skip_space(at);
    if (at != end_) expect("the end of the value", at);
    return at == end_;
  }

  [[nodiscard]] std::unexpected<std::string> error() const {
    if (expected_ == nullptr) return fail("it is nested deeper than {} levels", max_json_depth);
    if (fault_ == end_)
      return fail("expected {}, but it ends after {} bytes", expected_, fault_ - begin_);
    return fail(R"(expected {} at byte {}, found "{}")", expected_, fault_ - begin_ + 1,
                printable({fault_, end_}, 12));
  }

  [[gnu::cold]] const char* expect(const char* what, const char* at) {
    expected_ = what;
    fault_ = at;
    return nullptr;
  }

  [[nodiscard]] char peek(const char* at) const { return at == end_ ? '\0' : *at; }

  [[gnu::always_inline]] const char* skip_space(const char* at) {
    for (; at != end_ && *at <= ' '; ++at) {
      if (*at == '\n' || *at == '\r') {
        ++line_breaks_;
      } else if (*at != ' ' && *at != '\t') {
        break;
      }
    }
    return at;
  }

  const char* skip_word(const char* at, std::string_view spelling) {
    if (!std::string_view{at, end_}.starts_with(spelling)) return expect("a value", at);
    return at + spelling.size();
  }

  const char* skip_digits(const char* at, const char* expected = "a digit") {
    if (!is_digit(peek(at))) return expect(expected, at);
    while (is_digit(peek(at))) ++at;
    return at;
  }

  const char* skip_number(const char* at) {
    const bool has_sign = peek(at) == '-';
    if (has_sign) ++at;
    at = peek(at) == '0' ? at + 1 : skip_digits(at, has_sign ? "a digit" : "a value");
    if (at != nullptr && peek(at) == '.') at = skip_digits(at + 1);
    if (at == nullptr || (peek(at) != 'e' && peek(at) != 'E')) return at;
    ++at;
    return skip_digits(peek(at) == '+' || peek(at) == '-' ? at + 1 : at);
  }

  [[gnu::always_inline]] const char* skip_string(const char* at, bool& escaped) {
    return finish_string(find_special(at + 1, end_), escaped);
  }

  // The same, from the string's first special character.
  [[gnu::always_inline]] const char* finish_string(const char* at, bool& escaped) {
    escaped = peek(at) != '"';
    return escaped ? skip_escapes(at) : at + 1;
  }

  const char* skip_escapes(const char* at) {
    for (; peek(at) != '"'; at = find_special(at, end_)) {
      if (peek(at) != '\\') return expect("a closing quote or an escape", at);
      const char letter = peek(++at);
      if (escape_letters.contains(letter)) {
        ++at;
      } else if (letter == 'u' && read_code_unit({++at, end_})) {
        at += 4;
      } else {
        return expect("a valid escape", at);
      }
    }
    return at + 1;
  }

  [[gnu::always_inline]] const char* skip_name(const char* at, bool& escaped) {
    return peek(at) == '"' ? skip_string(at, escaped) : expect_name(at);
  }

  const char* expect_name(const char* at) { return expect("a field name in double quotes", at); }

  // From the end of a name to its value.
  [[gnu::always_inline]] const char* skip_colon(const char* at) {
    at = skip_space(at);
    return peek(at) == ':' ? skip_space(at + 1) : expect("a colon", at);
  }

  [[nodiscard]] const char* begin() const { return begin_; }
  [[nodiscard]] size_t line_breaks() const { return line_breaks_; }

 private:
  const char* const begin_;
  const char* const end_;
  size_t line_breaks_ = 0;
  const char* expected_ = nullptr;
  const char* fault_ = nullptr;
};

}  // namespace penstock::json
