#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/arena.h"
#include "base/result.h"
#include "base/units.h"
#include "record/logical_type.h"

namespace penstock {

inline constexpr int max_json_depth = 256;
inline constexpr size_t max_value_size = 16 * MiB;

using NodeId = uint32_t;
inline constexpr NodeId no_node = std::numeric_limits<NodeId>::max();

// `bytes` is a string that need not be UTF-8. `foreign` is a placeholder for a Lua table that the
// running script still owns. It is replaced when the script returns.
enum class Kind : uint8_t { null, boolean, number, string, bytes, array, object, foreign };

// A field of an object, or an element of an array. Its value is `no_node` once it is removed.
struct Member {
  std::string_view name;
  NodeId value = no_node;
  // The name as it was written, if that had escapes.
  NodeId spelling = no_node;
};

class Document;

// The members that a container had when this was made. Valid until that container is edited.
class Members {
 public:
  struct Iterator {
    using value_type = Member;
    using difference_type = std::ptrdiff_t;

    Member operator*() const;
    Iterator& operator++() {
      ++index;
      return *this;
    }
    Iterator operator++(int) { return {document, container, index++}; }
    bool operator==(const Iterator& other) const { return index == other.index; }

    const Document* document = nullptr;
    NodeId container = no_node;
    size_t index = 0;
  };

  Members() = default;
  Members(const Document& document, NodeId container, size_t count)
      : end_{&document, container, count} {}

  [[nodiscard]] size_t size() const { return end_.index; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] Iterator begin() const { return {end_.document, end_.container, 0}; }
  [[nodiscard]] Iterator end() const { return end_; }
  Member operator[](size_t index) const { return *Iterator{end_.document, end_.container, index}; }
  [[nodiscard]] Member front() const { return *begin(); }
  [[nodiscard]] Member back() const { return (*this)[size() - 1]; }

 private:
  Iterator end_;
};

// The JSON values of one record: an index onto the text they came in, and the edits made since.
// What is not edited is written as it was read. Containers are shared by reference, as Lua's
// tables are. Not thread-safe, not even for reading; a worker reuses one document for record after
// record.
//
// An index takes 56 bytes a value, which can be 28 times the text. So a large record is cut into
// pages, and a page is indexed only when one of its members is read or its container is edited.
class Document {
 public:
  Document() = default;
  // Tests use small pages, so that they need no large records.
  explicit Document(size_t page_size) : page_size_(page_size) {}

  // For parsing what write() has given. It does not count the levels inside text that it copies, so
  // its result may be twice as deep as a record.
  void allow_written_depth() { deepest_ = 2 * max_json_depth; }

  // Invalidates every node and every text that the document returned.
  void clear();

  // Checks all of `text` and indexes it. `text` must stay alive until clear().
  [[nodiscard]] Result<NodeId> parse(std::string_view text);

  // Like parse(), but a large text is indexed in pages.
  [[nodiscard]] Result<NodeId> parse_record(std::string_view text);
  // Always in pages, and with no check for UTF-8. `marks` gives the values their logical types, and
  // requires a text on one line. A string that is marked as bytes is decoded from base64.
  [[nodiscard]] Result<NodeId> parse_in_pages(std::string_view text,
                                              std::vector<TypeMark> marks = {});
  [[nodiscard]] size_t page_size() const { return page_size_; }

  // A copy that lives until clear().
  std::string_view keep(std::string_view text) { return texts_.copy(text); }

  // `text` must stay alive until clear(). For a string it is the content, and for other kinds it is
  // the JSON.
  NodeId make(Kind kind, std::string_view text = {});
  NodeId make_null() { return make(Kind::null, "null"); }
  NodeId make_boolean(bool value) { return make(Kind::boolean, value ? "true" : "false"); }
  NodeId make_number(int64_t value);
  // Requires a finite value.
  NodeId make_number(double value);
  // A string if `text` is UTF-8, else bytes.
  NodeId make_text_or_bytes(std::string_view text);

  // A copy that shares no container with `node`. Requires it to be free of cycles. Empty if the
  // document would grow past `memory_limit`.
  [[nodiscard]] std::optional<NodeId> clone(NodeId node, size_t memory_limit);

  [[nodiscard]] Kind kind(NodeId node) const { return nodes_[node].kind; }
  [[nodiscard]] bool is(NodeId node, Kind which) const {
    return node != no_node && kind(node) == which;
  }
  [[nodiscard]] bool is_container(NodeId node) const {
    return is(node, Kind::object) || is(node, Kind::array);
  }
  // True for every value except absent, null and false, as in Lua.
  [[nodiscard]] bool is_true(NodeId node) const;
  // Whether a container is no longer the text that it was read from.
  [[nodiscard]] bool is_edited(NodeId node) const { return !nodes_[node].verbatim; }

  // Whether any value has a logical type. Bytes count as one.
  [[nodiscard]] bool has_types() const { return has_types_; }
  // Plain for containers and for `no_node`. The type goes wherever the node is moved or copied.
  [[nodiscard]] LogicalType type(NodeId node) const {
    return has_types_ ? stored_type(node) : LogicalType{};
  }
  // Requires a number, a string or null, and returns it. This is not an edit: the JSON stays the
  // same.
  NodeId set_type(NodeId scalar, LogicalType type);

  // A scalar's text: a string's content with its escapes resolved, or a number's spelling.
  [[nodiscard]] std::string_view text(NodeId node) {
    const Node& at = nodes_[node];
    if (at.kind != Kind::string || !at.verbatim) return at.text;
    return at.escaped ? unescaped(node) : at.text.substr(1, at.text.size() - 2);
  }

  // Requires an array or an object. Includes removed and shadowed members.
  [[nodiscard]] Members members(NodeId container) const {
    return {*this, container, nodes_[container].count};
  }

  // These require an object. If a name occurs more than once, the last field is used.
  [[nodiscard]] std::optional<size_t> position(NodeId object, std::string_view name);
  [[nodiscard]] NodeId find(NodeId object, std::string_view name);
  // The text of a string or number field. Empty for any other field, or if `object` is not an
  // object.
  [[nodiscard]] std::string_view field_text(NodeId object, std::string_view name);
  // Whether the member at `index` is neither removed nor shadowed by a later one.
  [[nodiscard]] bool counts(NodeId object, size_t index);
  // `no_node` removes the field. No other field changes its position.
  void set(NodeId object, std::string_view name, NodeId value);
  // Requires that `from` exists. The field keeps its place.
  void rename(NodeId object, std::string_view from, std::string_view to);
  void sort_by_name(NodeId object);
  // Gives `to` the fields of `from` in place of its own. Requires a `from` that make() has made,
  // and leaves it empty.
  void move_members(NodeId from, NodeId to);

  // Adds at the end, without checking for a field of the same name. `name` must stay alive until
  // clear().
  void append(NodeId container, std::string_view name, NodeId value);

  // Requires `index` below the size. In an array, `no_node` leaves a hole, which is written as
  // null, and holes at the end are cut off.
  void replace(NodeId container, size_t index, NodeId value);
  void insert(NodeId array, size_t index, NodeId value);
  void remove(NodeId array, size_t index);

  // The node's JSON, if it is available on one line without calling write().
  [[nodiscard]] std::optional<std::string_view> verbatim(NodeId node) const {
    return nodes_[node].verbatim ? std::optional{nodes_[node].text} : std::nullopt;
  }
  // Appends the node's JSON, on one line. Fails past `max_value_size` or `max_json_depth`.
  [[nodiscard]] Result<> write(NodeId node, std::string& out) const;
  // The same, and appends the types of what it writes to `marks`, with positions in `out`.
  [[nodiscard]] Result<> write(NodeId node, std::string& out, std::vector<TypeMark>& marks) const;

  [[nodiscard]] size_t node_count() const { return nodes_.size(); }
  // The memory that counts against a script's limit: everything except the indexes of pages.
  [[nodiscard]] size_t memory() const {
    return total_memory() - std::min(page_memory_, page_allowance_);
  }
  [[nodiscard]] size_t total_memory() const;

 private:
  friend class JsonParser;
  template <bool marks_types>
  friend class JsonWriter;
  friend class PageReader;
  friend struct Members::Iterator;

  // Where a container's members are.
  enum class Layout : uint8_t {
    exact,   // in `members_`
    grown,   // likewise, with room up to the next power of two
    unread,  // only in its text, which is less than a page
    paged,   // in the pages of an outline
  };

  struct Node {
    Node(std::string_view own_text, Kind own_kind, bool is_verbatim, bool is_escaped = false)
        : text(own_text), kind(own_kind), verbatim(is_verbatim), escaped(is_escaped) {}

    std::string_view text;
    // The container in whose text this one lies. An edit here makes that text out of date.
    NodeId parent = no_node;
    // A container's members or outline, or for an escaped string the node with its content.
    uint32_t first = 0;
    // The number of a container's members. A number or string has its logical type here, so that
    // types make no node larger.
    uint32_t count = 0;
    Kind kind = Kind::null;
    // `text` is the node's JSON.
    bool verbatim = false;
    bool escaped = false;
    Layout layout = Layout::exact;
  };

  // Consecutive members of one container.
  struct Page {
    const char* start = nullptr;
    // The position of its first member in the container, and how many it has.
    uint32_t index = 0;
    uint32_t count = 0;
    // The page's last value, if that value has pages of its own. Only the last value can.
    NodeId last = no_node;
    // Its members, once they are indexed.
    std::optional<uint32_t> first;
  };

  struct Outline {
    std::vector<Page> pages;
    // For each name, its hash in the upper 32 bits and its position in the lower. Sorted, and built
    // by the first search for a name.
    std::vector<uint64_t> names;
  };

  struct MarkedText {
    std::string_view text;
    std::vector<TypeMark> marks;
  };

  struct NameIndex {
    std::unordered_map<std::string_view, uint32_t> positions;
    bool has_repeats = false;
  };

  std::string_view unescaped(NodeId node);
  void mark_edited(NodeId container);
  NameIndex& name_index(NodeId object);
  void remove_shadowed(NodeId object);
  std::span<Member> edit_members(NodeId container);

  [[nodiscard]] bool is_indexed(NodeId container) const {
    return nodes_[container].layout <= Layout::grown;
  }
  // Requires an indexed container. Valid until any container is edited or indexed.
  std::span<Member> indexed_members(NodeId container) {
    return std::span{members_}.subspan(nodes_[container].first, nodes_[container].count);
  }
  // These require a container that is not indexed.
  [[nodiscard]] Member read_member(NodeId container, size_t index) const;
  void index_members(NodeId container);
  std::optional<size_t> position_in_pages(NodeId object, std::string_view name);
  NodeId clone_unindexed(NodeId container);
  void add_outline(NodeId container, std::vector<Page> pages);

  [[nodiscard]] LogicalType stored_type(NodeId node) const;
  void store_type(NodeId scalar, LogicalType type);
  // Null if `json` is not part of a text that has marks.
  [[nodiscard]] const MarkedText* marked_text_around(std::string_view json) const;
  [[nodiscard]] LogicalType marked_type(std::string_view json) const;
  // Appends the marks for a scalar, or for an unedited container, that is written at `position`.
  void mark_types(NodeId node, size_t position, std::vector<TypeMark>& marks) const;

  std::vector<Node> nodes_;
  std::vector<Member> members_;
  // These two are the parser's, and are here so that their memory is used again.
  std::vector<Member> open_members_;
  std::vector<uint16_t> special_bits_;
  std::unordered_map<NodeId, NameIndex> name_indexes_;
  size_t indexed_names_ = 0;
  Arena texts_;
  bool has_types_ = false;

  int deepest_ = max_json_depth;
  size_t page_size_ = 32 * KiB;
  std::vector<Outline> outlines_;
  std::vector<MarkedText> marked_texts_;
  size_t outline_memory_ = 0;
  // The memory used for indexing pages so far, and the memory needed to index every page once.
  size_t page_memory_ = 0;
  size_t page_allowance_ = 0;
};

[[gnu::always_inline]] inline Member Members::Iterator::operator*() const {
  if (!document->is_indexed(container)) [[unlikely]]
    return document->read_member(container, index);
  return document->members_[document->nodes_[container].first + index];
}

// "an object", "a number", "nil": for messages.
[[nodiscard]] const char* describe(const Document& document, NodeId node);

}  // namespace penstock
