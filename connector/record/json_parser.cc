#include <bit>
#include <charconv>

#include "base/text.h"
#include "record/document.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace penstock {
namespace {

// The first quote, backslash or control character.
inline const char* find_string_special(const char* at, const char* end) {
#ifdef __SSE2__
  for (; end - at >= 16; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
    const int hits = _mm_movemask_epi8(controls | _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                                       _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    if (hits != 0) return at + std::countr_zero(static_cast<unsigned>(hits));
  }
#endif
  while (at != end && *at != '"' && *at != '\\' && static_cast<unsigned char>(*at) >= 0x20) ++at;
  return at;
}

std::optional<uint32_t> read_code_unit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 4) return std::nullopt;
  const char* stop = std::from_chars(text.begin(), text.begin() + 4, unit, 16).ptr;
  return stop == text.begin() + 4 ? std::optional{unit} : std::nullopt;
}

void append_code_point(std::string& out, uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  out += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
  }
}

constexpr std::string_view escape_letters = "\"\\/bfnrt";
constexpr std::string_view escaped_characters = "\"\\/\b\f\n\r\t";

// Half a surrogate pair is kept as its three bytes, rather than being replaced unnoticed.
std::string unescape(std::string_view text) {
  std::string out;
  for (size_t slash = text.find('\\'); slash != std::string_view::npos; slash = text.find('\\')) {
    out += text.substr(0, slash);
    const char letter = text[slash + 1];
    text.remove_prefix(slash + 2);
    if (letter != 'u') {
      out += escaped_characters[escape_letters.find(letter)];
      continue;
    }
    uint32_t code = read_code_unit(text).value_or(0);
    text.remove_prefix(4);
    if ((code & 0xFC00U) == 0xD800 && text.starts_with("\\u")) {
      if (const uint32_t low = read_code_unit(text.substr(2)).value_or(0);
          (low & 0xFC00U) == 0xDC00) {
        code = 0x10000 + ((code & 0x3FFU) << 10) + (low & 0x3FFU);
        text.remove_prefix(6);
      }
    }
    append_code_point(out, code);
  }
  return out += text;
}

}  // namespace

// Checks RFC 8259 and builds the index in one pass. Numbers are checked but not converted.
// Each step takes a position and returns the one after it, or null, which keeps it in a register.
class JsonParser {
 public:
  JsonParser(Document& document, std::string_view text)
      : document_(document), begin_(text.begin()), end_(text.end()) {}

  Result<NodeId> parse() {
    document_.open_members_.clear();
    const NodeId root = next_node();
    const char* at = value(skip_space(begin_), no_node, 0);
    if (at != nullptr) {
      at = skip_space(at);
      if (at == end_) return root;
      expect("the end of the value", at);
    }
    if (expected_ == nullptr) return fail("it is nested deeper than {} levels", max_json_depth);
    if (fault_ == end_)
      return fail("expected {}, but it ends after {} bytes", expected_, fault_ - begin_);
    return fail(R"(expected {} at byte {}, found "{}")", expected_, fault_ - begin_ + 1,
                printable({fault_, end_}, 12));
  }

 private:
  [[gnu::cold]] const char* expect(const char* what, const char* at) {
    expected_ = what;
    fault_ = at;
    return nullptr;
  }

  [[nodiscard]] char peek(const char* at) const { return at == end_ ? '\0' : *at; }
  [[nodiscard]] NodeId next_node() const { return static_cast<NodeId>(document_.nodes_.size()); }

  const char* skip_space(const char* at) {
    for (; at != end_ && *at <= ' '; ++at) {
      if (*at == '\n' || *at == '\r') {
        ++line_breaks_;
      } else if (*at != ' ' && *at != '\t') {
        break;
      }
    }
    return at;
  }

  [[gnu::always_inline]] const char* add(Kind kind, const char* start, const char* at,
                                         bool escaped = false) {
    if (at != nullptr)
      document_.nodes_.emplace_back(std::string_view{start, at}, kind, true, escaped);
    return at;
  }

  // The value's node is the next one.
  [[gnu::always_inline]] const char* value(const char* at, NodeId parent, int depth) {
    const char first = peek(at);
    if (first == '"') {
      bool escaped = false;
      const char* end = skip_string(at, escaped);
      return add(Kind::string, at, end, escaped);
    }
    if (first == '{') return container<Kind::object, '}'>(at, parent, depth);
    if (first == '[') return container<Kind::array, ']'>(at, parent, depth);
    if (first == 't' || first == 'f')
      return word(at, Kind::boolean, first == 't' ? "true" : "false");
    return first == 'n' ? word(at, Kind::null, "null") : add(Kind::number, at, skip_number(at));
  }

  const char* word(const char* at, Kind kind, std::string_view spelling) {
    if (!std::string_view{at, end_}.starts_with(spelling)) return expect("a value", at);
    return add(kind, at, at + spelling.size());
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
    at = find_string_special(at + 1, end_);
    escaped = peek(at) != '"';
    return escaped ? skip_escapes(at) : at + 1;
  }

  // The rest of a string, from its first special character.
  const char* skip_escapes(const char* at) {
    for (; peek(at) != '"'; at = find_string_special(at, end_)) {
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

  // Up to its value.
  [[gnu::always_inline]] const char* name(const char* start, Member& member) {
    if (peek(start) != '"') return expect("a field name in double quotes", start);
    bool escaped = false;
    const char* at = skip_string(start, escaped);
    if (at == nullptr) return nullptr;
    member.name = {start + 1, at - 1};
    if (escaped) {
      member.spelling = next_node();
      add(Kind::string, start, at, true);
      member.name = document_.text(member.spelling);
    }
    at = skip_space(at);
    return peek(at) == ':' ? skip_space(at + 1) : expect("a colon", at);
  }

  template <Kind kind, char closer>
  const char* container(const char* start, NodeId parent, int depth) {
    if (depth >= max_json_depth) return expect(nullptr, start);
    const size_t breaks_before = line_breaks_;
    const NodeId id = next_node();
    auto& open = document_.open_members_;
    const size_t base = open.size();
    const char* at = skip_space(add(kind, start, start + 1));
    for (bool has_more = peek(at) != closer; has_more;) {
      Member& member = open.emplace_back();
      if constexpr (kind == Kind::object) at = name(at, member);
      member.value = next_node();
      if (at != nullptr) at = value(at, id, depth + 1);
      if (at == nullptr) return nullptr;
      at = skip_space(at);
      has_more = peek(at) == ',';
      if (has_more) at = skip_space(at + 1);
    }
    if (peek(at) != closer)
      return expect(kind == Kind::object ? "a comma or }" : "a comma or ]", at);
    auto& node = document_.nodes_[id];
    node.text = {start, at + 1};
    node.parent = parent;
    node.first = static_cast<uint32_t>(document_.members_.size());
    node.count = static_cast<uint32_t>(open.size() - base);
    node.verbatim = line_breaks_ == breaks_before;
    document_.members_.insert(document_.members_.end(), open.end() - node.count, open.end());
    open.resize(base);
    return at + 1;
  }

  Document& document_;
  const char* const begin_;
  const char* const end_;
  size_t line_breaks_ = 0;
  const char* expected_ = nullptr;
  const char* fault_ = nullptr;
};

Result<NodeId> Document::parse(std::string_view text) {
  text = without_bom(text);
  if (text.empty()) return fail("it is empty");
  if (!is_utf8(text)) return fail("it is not UTF-8");
  return JsonParser{*this, text}.parse();
}

std::string_view Document::unescaped(NodeId node) {
  if (nodes_[node].first == 0) {
    const std::string_view quoted = nodes_[node].text;
    const NodeId content = make(Kind::string, keep(unescape(quoted.substr(1, quoted.size() - 2))));
    nodes_[node].first = content;
  }
  return nodes_[nodes_[node].first].text;
}

}  // namespace penstock
