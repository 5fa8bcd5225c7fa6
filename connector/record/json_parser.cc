#include <bit>
#include <charconv>
#include <cstring>

#include "base/text.h"
#include "record/document.h"

namespace penstock {
namespace {

// The first quote, backslash or control character, looking at eight bytes at a time.
const char* find_string_special(const char* at, const char* end) {
  constexpr uint64_t ones = 0x0101010101010101;
  for (; std::endian::native == std::endian::little && end - at >= 8; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    const uint64_t hits =
        (((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones) | (word - ones * 0x20)) &
        ~word & (ones * 0x80);
    if (hits != 0) return at + std::countr_zero(hits) / 8;
  }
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

// Half a surrogate pair is kept as its three bytes, which no sink takes for text, rather than
// being replaced unnoticed.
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
class JsonParser {
 public:
  JsonParser(Document& document, std::string_view text)
      : document_(document), begin_(text.begin()), at_(begin_), end_(text.end()) {}

  Result<NodeId> parse() {
    document_.open_members_.clear();
    const NodeId root = value(no_node, 0);
    if (root != no_node) {
      skip_space();
      if (at_ == end_) return root;
      expect("the end of the value");
    }
    if (expected_ == nullptr) return fail("it is nested deeper than {} levels", max_json_depth);
    if (at_ == end_)
      return fail("expected {}, but it ends after {} bytes", expected_, at_ - begin_);
    return fail(R"(expected {} at byte {}, found "{}")", expected_, at_ - begin_ + 1,
                printable({at_, end_}, 12));
  }

 private:
  NodeId expect(const char* what) {
    expected_ = what;
    return no_node;
  }

  [[nodiscard]] char peek() const { return at_ == end_ ? '\0' : *at_; }

  bool skip(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  void skip_space() {
    for (; at_ != end_ && *at_ <= ' '; ++at_) {
      if (*at_ == '\n' || *at_ == '\r') {
        ++line_breaks_;
      } else if (*at_ != ' ' && *at_ != '\t') {
        return;
      }
    }
  }

  bool skip_digits() {
    const char* start = at_;
    while (is_digit(peek())) ++at_;
    return at_ != start;
  }

  NodeId add(Kind kind, const char* start, bool escaped = false) {
    auto& node = document_.nodes_.emplace_back();
    node.text = {start, at_};
    node.kind = kind;
    node.verbatim = true;
    node.escaped = escaped;
    return static_cast<NodeId>(document_.nodes_.size() - 1);
  }

  NodeId value(NodeId parent, int depth) {
    skip_space();
    const char* start = at_;
    switch (peek()) {
      case '"': {
        bool escaped = false;
        return skip_string(escaped) ? add(Kind::string, start, escaped) : no_node;
      }
      case '{':
        return container(Kind::object, '}', parent, depth);
      case '[':
        return container(Kind::array, ']', parent, depth);
      case 't':
        return word(Kind::boolean, "true");
      case 'f':
        return word(Kind::boolean, "false");
      case 'n':
        return word(Kind::null, "null");
      default:
        return number();
    }
  }

  NodeId word(Kind kind, std::string_view spelling) {
    if (!std::string_view{at_, end_}.starts_with(spelling)) return expect("a value");
    at_ += spelling.size();
    return add(kind, at_ - spelling.size());
  }

  NodeId number() {
    const char* start = at_;
    skip('-');
    if (!skip('0') && !skip_digits()) return expect(at_ == start ? "a value" : "a digit");
    if (skip('.') && !skip_digits()) return expect("a digit");
    if (skip('e') || skip('E')) {
      if (!skip('+')) skip('-');
      if (!skip_digits()) return expect("a digit");
    }
    return add(Kind::number, start);
  }

  bool skip_string(bool& escaped) {
    for (++at_;; escaped = true) {
      at_ = find_string_special(at_, end_);
      if (skip('"')) return true;
      if (!skip('\\')) {
        expect("a closing quote or an escape");
        return false;
      }
      if (escape_letters.contains(peek())) {
        ++at_;
      } else if (skip('u') && read_code_unit({at_, end_})) {
        at_ += 4;
      } else {
        expect("a valid escape");
        return false;
      }
    }
  }

  bool name(Member& member) {
    skip_space();
    const char* start = at_;
    bool escaped = false;
    if (peek() != '"') {
      expect("a field name in double quotes");
      return false;
    }
    if (!skip_string(escaped)) return false;
    member.name = {start + 1, at_ - 1};
    if (escaped) {
      member.spelling = add(Kind::string, start, true);
      member.name = document_.text(member.spelling);
    }
    skip_space();
    if (skip(':')) return true;
    expect("a colon");
    return false;
  }

  NodeId container(Kind kind, char closer, NodeId parent, int depth) {
    if (depth >= max_json_depth) return expect(nullptr);
    const char* start = at_++;
    const size_t breaks_before = line_breaks_;
    const NodeId id = add(kind, start);
    auto& open = document_.open_members_;
    const size_t base = open.size();
    skip_space();
    if (!skip(closer)) {
      do {
        Member member;
        if (kind == Kind::object && !name(member)) return no_node;
        member.value = value(id, depth + 1);
        if (member.value == no_node) return no_node;
        open.push_back(member);
        skip_space();
      } while (skip(','));
      if (!skip(closer)) return expect(kind == Kind::object ? "a comma or }" : "a comma or ]");
    }
    auto& node = document_.nodes_[id];
    node.text = {start, at_};
    node.parent = parent;
    node.first = static_cast<uint32_t>(document_.members_.size());
    node.count = static_cast<uint32_t>(open.size() - base);
    node.verbatim = line_breaks_ == breaks_before;
    document_.members_.insert(document_.members_.end(), open.end() - node.count, open.end());
    open.resize(base);
    return id;
  }

  Document& document_;
  const char* begin_;
  const char* at_;
  const char* end_;
  size_t line_breaks_ = 0;
  const char* expected_ = nullptr;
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
