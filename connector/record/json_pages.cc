// Large records, whose index is built page by page as it is needed.

#include <functional>

#include "base/text.h"
#include "record/json_scanner.h"

namespace penstock {
namespace {

Kind kind_of(char first) {
  switch (first) {
    case '{':
      return Kind::object;
    case '[':
      return Kind::array;
    case '"':
      return Kind::string;
    case 'n':
      return Kind::null;
    default:
      return first == 't' || first == 'f' ? Kind::boolean : Kind::number;
  }
}

std::string_view unquoted(std::string_view text) { return text.substr(1, text.size() - 2); }

// The hash is in the upper 32 bits, which leaves the lower ones for a position.
uint64_t hash_of(std::string_view name) { return std::hash<std::string_view>{}(name) << 32; }

// Puts valid JSON on one line, as the writer would: a container that is already on one line is
// unchanged, and the others lose their white space.
std::string on_one_line(std::string_view text) {
  struct Open {
    size_t in_text;
    size_t in_line;
  };
  std::string line;
  line.reserve(text.size());
  // The containers opened since the last line break.
  std::vector<Open> open;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n' || c == '\r') open.clear();
    if (c == '"') {
      const size_t start = at;
      while (text[++at] != '"') at += text[at] == '\\' ? 1U : 0U;
      line += text.substr(start, at + 1 - start);
    } else if (c > ' ') {
      if (c == '{' || c == '[') open.push_back({at, line.size()});
      line += c;
    }
    if ((c != '}' && c != ']') || open.empty()) continue;
    const std::string_view whole = text.substr(0, at + 1).substr(open.back().in_text);
    if (line.size() - open.back().in_line != whole.size())
      line.replace(open.back().in_line, std::string::npos, whole);
    open.pop_back();
  }
  return line;
}

}  // namespace

// Cuts a text into pages, or reads one page of a text that has been cut.
class PageReader : json::Scanner {
  using Page = Document::Page;

 public:
  PageReader(Document& document, std::string_view text) : Scanner(text), document_(document) {}

  // Checks all of the text. Only the root, and containers of a page or more, get a node. Gives
  // `no_node` for a value with a line break, which cannot be written as it stands.
  Result<NodeId> cut() {
    page_size_ = document_.page_size_;
    Value root;
    const char* start = skip_space(begin());
    const size_t breaks_before = line_breaks();
    const char* end = skip_value(start, 0, root);
    const bool is_one_line = line_breaks() == breaks_before;
    if (!is_complete(end)) return error();
    if (!is_one_line) return no_node;
    // A value's node and member, with as much again for names and copies of the members.
    document_.page_allowance_ += values_ * 2 * (sizeof(Document::Node) + sizeof(Member));
    return add_value(root, no_node);
  }

  // Appends the page's members to the document's.
  void index(NodeId container, const Page& page) {
    visit(container, page, [&](const Value& name, const Value& value) {
      Member member{.value = add_value(value, container)};
      if (name.escaped) {
        member.spelling = add_node(name, no_node);
        member.name = document_.text(member.spelling);
      } else if (!name.text.empty()) {
        member.name = unquoted(name.text);
      }
      document_.members_.push_back(member);
    });
  }

  void hash_names(NodeId object, const Page& page, std::vector<uint64_t>& names) {
    visit(object, page, [&](const Value& name, const Value& /*value*/) {
      const std::string_view text = unquoted(name.text);
      names.push_back((name.escaped ? hash_of(json::unescape(text)) : hash_of(text)) |
                      names.size());
    });
  }

 private:
  struct Value {
    std::string_view text;
    bool escaped = false;
    // The number of a container's members.
    uint32_t count = 0;
    // The node of a container that has pages.
    NodeId node = no_node;
  };

  template <class Visitor>
  void visit(NodeId container, const Page& page, const Visitor& visitor) {
    const bool is_object = document_.kind(container) == Kind::object;
    const char* at = skip_space(page.start);
    for (uint32_t left = page.count; left > 0; --left) {
      Value name;
      Value value;
      if (is_object) at = skip_colon(skip_value(at, 0, name));
      if (left == 1 && page.last != no_node) {
        value.node = page.last;
      } else {
        at = skip_value(at, 0, value);
        if (left > 1) at = skip_space(skip_space(at) + 1);
      }
      visitor(name, value);
    }
  }

  NodeId add_node(const Value& value, NodeId parent) {
    if (value.node != no_node) return value.node;
    const Kind kind = kind_of(value.text.front());
    auto& node = document_.nodes_.emplace_back(value.text, kind, true, value.escaped);
    node.parent = parent;
    node.count = value.count;
    if (value.count > 0) node.layout = Document::Layout::unread;
    return static_cast<NodeId>(document_.nodes_.size() - 1);
  }

  // Like add_node(), with the type that the text's marks give the value.
  NodeId add_value(const Value& value, NodeId parent) {
    if (document_.marked_texts_.empty() || value.node != no_node) return add_node(value, parent);
    const Kind kind = kind_of(value.text.front());
    if (kind != Kind::string && kind != Kind::number && kind != Kind::null)
      return add_node(value, parent);
    const LogicalType type = document_.marked_type(value.text);
    if (kind == Kind::null && type.id != LogicalType::Id::parsed_json)
      return add_node(value, parent);
    if (kind == Kind::string && type.id == LogicalType::Id::bytes) {
      if (const auto bytes = from_base64(unquoted(value.text)))
        return document_.make(Kind::bytes, document_.keep(*bytes));
    }
    const NodeId node = add_node(value, parent);
    document_.store_type(node, type);
    return node;
  }

  [[gnu::always_inline]] const char* skip_value(const char* start, int depth, Value& value) {
    ++values_;
    const char first = peek(start);
    const char* end = first == '"'                   ? skip_string(start, value.escaped)
                      : first == '{' || first == '[' ? skip_container(start, depth, value)
                      : first == 't'                 ? skip_word(start, "true")
                      : first == 'f'                 ? skip_word(start, "false")
                      : first == 'n'                 ? skip_word(start, "null")
                                                     : skip_number(start);
    if (end != nullptr) value.text = {start, end};
    return end;
  }

  const char* skip_to_value(const char* name) {
    bool escaped = false;
    const char* at = skip_name(name, escaped);
    return at == nullptr ? at : skip_colon(at);
  }

  const char* skip_container(const char* start, int depth, Value& container) {
    if (depth >= document_.deepest_) return expect(nullptr, start);
    const bool is_object = *start == '{';
    const char closer = is_object ? '}' : ']';
    const char* at = skip_space(start + 1);
    std::vector<Page> pages;
    Page page{.start = at};
    for (bool has_more = peek(at) != closer; has_more;) {
      Value value;
      if (is_object) at = skip_to_value(at);
      if (at != nullptr) at = skip_value(at, depth + 1, value);
      if (at == nullptr) return nullptr;
      at = skip_space(at);
      has_more = peek(at) == ',';
      if (has_more) at = skip_space(at + 1);
      ++page.count;
      // A value that has pages is larger than a page, so it always ends the current one.
      if (static_cast<size_t>(at - page.start) < page_size_) continue;
      page.last = value.node;
      pages.push_back(std::exchange(page, {.start = at, .index = page.index + page.count}));
    }
    if (peek(at) != closer) return expect(is_object ? "a comma or }" : "a comma or ]", at);
    container.count = page.index + page.count;
    if (pages.empty()) return at + 1;
    if (page.count > 0) pages.push_back(page);
    container.text = {start, at + 1};
    container.node = add_node(container, no_node);
    document_.add_outline(container.node, std::move(pages));
    return at + 1;
  }

  Document& document_;
  // Within a page, nothing is cut again.
  size_t page_size_ = std::numeric_limits<size_t>::max();
  size_t values_ = 0;
};

Result<NodeId> Document::parse_in_pages(std::string_view text, std::vector<TypeMark> marks) {
  if (text.empty()) return fail("it is empty");
  if (!marks.empty()) {
    outline_memory_ += marks.size() * sizeof(TypeMark);
    // Reading a value that is marked as bytes makes a copy of it.
    page_allowance_ += text.size();
    marked_texts_.push_back({text, std::move(marks)});
    has_types_ = true;
  }
  auto root = PageReader{*this, text}.cut();
  return root == no_node ? PageReader{*this, keep(on_one_line(text))}.cut() : root;
}

void Document::add_outline(NodeId container, std::vector<Page> pages) {
  for (const Page& page : pages) {
    if (page.last != no_node) nodes_[page.last].parent = container;
  }
  nodes_[container].layout = Layout::paged;
  nodes_[container].first = static_cast<uint32_t>(outlines_.size());
  outline_memory_ += sizeof(Outline) + pages.size() * sizeof(Page);
  outlines_.push_back({.pages = std::move(pages)});
}

Member Document::read_member(NodeId container, size_t index) const {
  // Indexing changes no value, and only a document that is not const can have parsed a text.
  auto& self = const_cast<Document&>(*this);
  if (nodes_[container].layout == Layout::unread) {
    self.index_members(container);
    return self.indexed_members(container)[index];
  }
  auto& pages = self.outlines_[nodes_[container].first].pages;
  Page& page = *std::prev(std::ranges::upper_bound(pages, index, std::less{}, &Page::index));
  if (!page.first) {
    const size_t before = total_memory();
    page.first = static_cast<uint32_t>(members_.size());
    PageReader{self, nodes_[container].text}.index(container, page);
    self.page_memory_ += total_memory() - before;
  }
  return members_[*page.first + (index - page.index)];
}

void Document::index_members(NodeId container) {
  const size_t before = total_memory();
  const Node node = nodes_[container];
  const auto first = static_cast<uint32_t>(members_.size());
  PageReader reader{*this, node.text};
  if (node.layout == Layout::unread) {
    reader.index(container, {.start = node.text.begin() + 1, .count = node.count});
  } else {
    for (const Page& page : outlines_[node.first].pages) {
      if (!page.first) reader.index(container, page);
      for (uint32_t i = 0; page.first && i < page.count; ++i)
        members_.push_back(members_[*page.first + i]);
    }
  }
  nodes_[container].first = first;
  nodes_[container].layout = Layout::exact;
  page_memory_ += total_memory() - before;
}

std::optional<size_t> Document::position_in_pages(NodeId object, std::string_view name) {
  auto& [pages, names] = outlines_[nodes_[object].first];
  if (names.empty()) {
    names.reserve(nodes_[object].count);
    PageReader reader{*this, nodes_[object].text};
    for (const Page& page : pages) reader.hash_names(object, page, names);
    std::ranges::sort(names);
    outline_memory_ += names.size() * sizeof(uint64_t);
    page_memory_ += names.size() * sizeof(uint64_t);
  }
  constexpr uint64_t position_bits = 0xFFFF'FFFF;
  const uint64_t hash = hash_of(name);
  for (auto next = std::ranges::upper_bound(names, hash | position_bits);
       next != names.begin() && next[-1] >= hash; --next) {
    const size_t index = next[-1] & position_bits;
    if (read_member(object, index).name == name) return index;
  }
  return std::nullopt;
}

// Nothing in the container is edited, so the copy can build its own index from the same text.
NodeId Document::clone_unindexed(NodeId container) {
  const Node original = nodes_[container];
  const auto copy = static_cast<NodeId>(nodes_.size());
  nodes_.push_back(original);
  nodes_[copy].parent = no_node;
  if (original.layout == Layout::unread) return copy;
  std::vector<Page> pages = outlines_[original.first].pages;
  for (Page& page : pages) {
    page.first.reset();
    if (page.last != no_node) page.last = clone_unindexed(page.last);
  }
  add_outline(copy, std::move(pages));
  return copy;
}

}  // namespace penstock
