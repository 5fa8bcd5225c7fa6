#include "record/json_scanner.h"
#include "record/special_bits.h"

namespace penstock {
namespace {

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

constexpr std::string_view escaped_characters = "\"\\/\b\f\n\r\t";

}  // namespace

// Half a surrogate pair is kept as its three bytes, rather than being replaced unnoticed.
std::string json::unescape(std::string_view text) {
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

// Checks the text and builds all of its index.
class JsonParser : json::Scanner {
 public:
  JsonParser(Document& document, std::string_view text)
      : Scanner(text), document_(document), specials_(text, document.special_bits_) {}

  Result<NodeId> parse() {
    document_.open_members_.clear();
    const NodeId root = next_node();
    if (!is_complete(value(skip_space(begin()), no_node, 0))) return error();
    return root;
  }

 private:
  [[nodiscard]] NodeId next_node() const { return static_cast<NodeId>(document_.nodes_.size()); }

  // Without `flatten`, g++ makes a call of each append, which takes a third of the parser's time.
  [[gnu::always_inline, gnu::flatten]] Member& open_member() {
    return document_.open_members_.emplace_back();
  }

  // Moves the members of a container that has ended to where they stay.
  [[gnu::always_inline, gnu::flatten]] void close_members(size_t first) {
    auto& open = document_.open_members_;
    const auto closed = open.begin() + static_cast<ptrdiff_t>(first);
    for (auto each = closed; each != open.end(); ++each) document_.members_.push_back(*each);
    open.erase(closed, open.end());
  }

  [[gnu::always_inline, gnu::flatten]] const char* add(Kind kind, const char* start, const char* at,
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
      const char* end = finish_string(specials_.find(at + 1), escaped);
      return add(Kind::string, at, end, escaped);
    }
    if (first == '{') return container<Kind::object, '}'>(at, parent, depth);
    if (first == '[') return container<Kind::array, ']'>(at, parent, depth);
    if (first == 't' || first == 'f')
      return add(Kind::boolean, at, skip_word(at, first == 't' ? "true" : "false"));
    return first == 'n' ? add(Kind::null, at, skip_word(at, "null"))
                        : add(Kind::number, at, skip_number(at));
  }

  // Reads a field's name and colon, and returns the position of its value.
  [[gnu::always_inline]] const char* name(const char* start, Member& member) {
    if (peek(start) != '"') return expect_name(start);
    bool escaped = false;
    const char* at = finish_string(specials_.find(start + 1), escaped);
    if (at == nullptr) return nullptr;
    member.name = {start + 1, at - 1};
    if (escaped) {
      member.spelling = next_node();
      add(Kind::string, start, at, true);
      member.name = document_.text(member.spelling);
    }
    return skip_colon(at);
  }

  template <Kind kind, char closer>
  const char* container(const char* start, NodeId parent, int depth) {
    if (depth >= document_.deepest_) return expect(nullptr, start);
    const size_t breaks_before = line_breaks();
    const NodeId id = next_node();
    auto& open = document_.open_members_;
    const size_t base = open.size();
    const char* at = skip_space(add(kind, start, start + 1));
    for (bool has_more = peek(at) != closer; has_more;) {
      Member& member = open_member();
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
    node.verbatim = line_breaks() == breaks_before;
    close_members(base);
    return at + 1;
  }

  Document& document_;
  json::SpecialBits specials_;
};

Result<NodeId> Document::parse(std::string_view text) {
  text = without_bom(text);
  if (text.empty()) return fail("it is empty");
  if (!is_utf8(text)) return fail("it is not UTF-8");
  return JsonParser{*this, text}.parse();
}

Result<NodeId> Document::parse_record(std::string_view text) {
  constexpr size_t most_pages_at_once = 8;
  if (text.size() <= most_pages_at_once * page_size_) return parse(text);
  if (!is_utf8(text)) return fail("it is not UTF-8");
  return parse_in_pages(without_bom(text));
}

std::string_view Document::unescaped(NodeId node) {
  if (nodes_[node].first == 0) {
    const std::string_view quoted = nodes_[node].text;
    const NodeId content =
        make(Kind::string, keep(json::unescape(quoted.substr(1, quoted.size() - 2))));
    nodes_[node].first = content;
  }
  return nodes_[nodes_[node].first].text;
}

}  // namespace penstock
