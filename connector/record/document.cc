#include "record/document.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace penstock {
namespace {

// Up to this many fields, a scan is faster than a hash table.
constexpr size_t widest_scanned_object = 32;

template <class T>
void reset(std::vector<T>& values) {
  // One huge record should not keep its memory for the life of the worker.
  if (values.capacity() * sizeof(T) > MiB) values = std::vector<T>{};
  values.clear();
}

}  // namespace

void Document::clear() {
  reset(nodes_);
  reset(members_);
  reset(open_members_);
  if (special_bits_.size() > 16 * KiB) special_bits_ = std::vector<uint16_t>{};
  if (!name_indexes_.empty()) name_indexes_.clear();
  indexed_names_ = 0;
  texts_.clear();
  reset(outlines_);
  marked_texts_.clear();
  has_types_ = false;
  outline_memory_ = page_memory_ = page_allowance_ = 0;
}

NodeId Document::make(Kind kind, std::string_view text) {
  const bool is_json = kind == Kind::null || kind == Kind::boolean || kind == Kind::number;
  has_types_ |= kind == Kind::bytes;
  nodes_.emplace_back(text, kind, is_json);
  return static_cast<NodeId>(nodes_.size() - 1);
}

NodeId Document::make_number(int64_t value) {
  const fmt::format_int digits{value};
  return make(Kind::number, keep({digits.data(), digits.size()}));
}

NodeId Document::make_number(double value) {
  // The shortest spelling of 100000 is 1e+05, which integer columns and people do not expect.
  if (std::abs(value) < 0x1p53 && std::trunc(value) == value) {
    return make_number(static_cast<int64_t>(value));
  }
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  return make(Kind::number, keep({digits.data(), end}));
}

NodeId Document::make_text_or_bytes(std::string_view text) {
  return make(is_utf8(text) ? Kind::string : Kind::bytes, text);
}

std::optional<NodeId> Document::clone(NodeId node, size_t memory_limit) {
  if (!is_container(node)) return node;
  if (memory() > memory_limit) return std::nullopt;
  if (!is_indexed(node)) {
    if (!is_edited(node)) return clone_unindexed(node);
    index_members(node);
  }
  const Node original = nodes_[node];
  const auto first = static_cast<uint32_t>(members_.size());
  const NodeId copy = make(original.kind, original.text);
  nodes_[copy].first = first;
  nodes_[copy].count = original.count;
  nodes_[copy].verbatim = original.verbatim;
  members_.resize(members_.size() + original.count);
  std::copy_n(members_.data() + original.first, original.count, members_.data() + first);
  for (uint32_t i = first; i < first + original.count; ++i) {
    if (!is_container(members_[i].value)) continue;
    const auto value = clone(members_[i].value, memory_limit);
    if (!value) return std::nullopt;
    nodes_[*value].parent = copy;
    members_[i].value = *value;
  }
  return copy;
}

bool Document::is_true(NodeId node) const {
  if (node == no_node || kind(node) == Kind::null) return false;
  return kind(node) != Kind::boolean || nodes_[node].text == "true";
}

Document::NameIndex& Document::name_index(NodeId object) {
  const auto fields = indexed_members(object);
  const auto [entry, is_new] = name_indexes_.try_emplace(object);
  NameIndex& index = entry->second;
  if (is_new) {
    for (uint32_t i = 0; i < fields.size(); ++i) {
      index.has_repeats |= !index.positions.insert_or_assign(fields[i].name, i).second;
    }
    indexed_names_ += fields.size();
  }
  return index;
}

std::optional<size_t> Document::position(NodeId object, std::string_view name) {
  if (!is_indexed(object)) [[unlikely]] {
    if (nodes_[object].layout == Layout::paged) return position_in_pages(object, name);
    index_members(object);
  }
  const auto fields = indexed_members(object);
  if (fields.size() > widest_scanned_object) {
    const auto& positions = name_index(object).positions;
    const auto found = positions.find(name);
    return found == positions.end() ? std::nullopt : std::optional<size_t>{found->second};
  }
  for (size_t i = fields.size(); i-- > 0;) {
    if (is_same_text(fields[i].name, name)) return i;
  }
  return std::nullopt;
}

NodeId Document::find(NodeId object, std::string_view name) {
  const auto index = position(object, name);
  return index ? members(object)[*index].value : no_node;
}

std::string_view Document::field_text(NodeId object, std::string_view name) {
  const NodeId node = is(object, Kind::object) ? find(object, name) : no_node;
  return is(node, Kind::string) || is(node, Kind::number) ? text(node) : "";
}

bool Document::counts(NodeId object, size_t index) {
  const Member member = members(object)[index];
  return member.value != no_node && position(object, member.name) == index;
}

void Document::remove_shadowed(NodeId object) {
  NameIndex& index = name_index(object);
  if (!std::exchange(index.has_repeats, false)) return;
  const auto fields = edit_members(object);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (index.positions.at(fields[i].name) != i) fields[i].value = no_node;
  }
}

void Document::set(NodeId object, std::string_view name, NodeId value) {
  const auto index = position(object, name);
  if (!index) {
    if (value != no_node) append(object, keep(name), value);
    return;
  }
  const auto fields = edit_members(object);
  fields[*index].value = value;
  if (fields.size() > widest_scanned_object) return remove_shadowed(object);
  for (Member& earlier : fields.first(*index)) {
    if (is_same_text(earlier.name, name)) earlier.value = no_node;
  }
}

void Document::rename(NodeId object, std::string_view from, std::string_view to) {
  const size_t index = position(object, from).value_or(0);
  const NodeId value = members(object)[index].value;
  set(object, from, no_node);
  if (position(object, to)) return set(object, to, value);
  edit_members(object)[index] = {.name = keep(to), .value = value};
  name_indexes_.erase(object);
}

void Document::sort_by_name(NodeId object) {
  std::ranges::sort(edit_members(object), {}, &Member::name);
  name_indexes_.erase(object);
}

void Document::move_members(NodeId from, NodeId to) {
  mark_edited(to);
  nodes_[to].first = nodes_[from].first;
  nodes_[to].count = std::exchange(nodes_[from].count, 0);
  nodes_[to].layout = nodes_[from].layout;
  name_indexes_.erase(from);
  name_indexes_.erase(to);
}

void Document::append(NodeId container, std::string_view name, NodeId value) {
  if (!is_indexed(container)) index_members(container);
  mark_edited(container);
  Node& node = nodes_[container];
  if (node.layout != Layout::grown || node.count == 0 || std::has_single_bit(node.count)) {
    const size_t first = members_.size();
    members_.resize(first + std::bit_ceil(node.count + 1));
    std::copy_n(members_.data() + node.first, node.count, members_.data() + first);
    node.first = static_cast<uint32_t>(first);
    node.layout = Layout::grown;
  }
  members_[node.first + node.count] = {.name = name, .value = value};
  if (const auto index = name_indexes_.find(container); index != name_indexes_.end()) {
    index->second.has_repeats |= !index->second.positions.insert_or_assign(name, node.count).second;
    ++indexed_names_;
  }
  ++node.count;
}

void Document::replace(NodeId container, size_t index, NodeId value) {
  const auto elements = edit_members(container);
  elements[index].value = value;
  Node& node = nodes_[container];
  while (node.kind == Kind::array && node.count > 0 && elements[node.count - 1].value == no_node) {
    --node.count;
  }
}

void Document::insert(NodeId array, size_t index, NodeId value) {
  append(array, {}, value);
  const auto moved = edit_members(array).subspan(index);
  std::rotate(moved.begin(), moved.end() - 1, moved.end());
}

void Document::remove(NodeId array, size_t index) {
  const auto moved = edit_members(array).subspan(index);
  std::shift_left(moved.begin(), moved.end(), 1);
  replace(array, index + moved.size() - 1, no_node);
}

std::span<Member> Document::edit_members(NodeId container) {
  if (!is_indexed(container)) index_members(container);
  mark_edited(container);
  return indexed_members(container);
}

void Document::mark_edited(NodeId container) {
  for (NodeId at = container; at != no_node && nodes_[at].verbatim; at = nodes_[at].parent) {
    nodes_[at].verbatim = false;
  }
}

size_t Document::total_memory() const {
  constexpr size_t bytes_per_indexed_name = 56;
  return nodes_.size() * sizeof(Node) + members_.size() * sizeof(Member) + texts_.capacity() +
         indexed_names_ * bytes_per_indexed_name + outline_memory_;
}

const char* describe(const Document& document, NodeId node) {
  constexpr std::array names{"null",  "a boolean", "a number",  "a string",
                             "bytes", "an array",  "an object", "a table"};
  return node == no_node ? "nil" : names.at(std::to_underlying(document.kind(node)));
}

}  // namespace penstock
