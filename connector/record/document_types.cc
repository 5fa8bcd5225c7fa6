// The logical types of a document's values: on their nodes, or in the marks of a text in pages.

#include <functional>

#include "record/document.h"

namespace penstock {
namespace {

// The first mark that lies after `position`.
auto mark_after(const std::vector<TypeMark>& marks, size_t position) {
  return std::ranges::upper_bound(marks, position, std::less{}, &TypeMark::position);
}

LogicalType type_at(const std::vector<TypeMark>& marks, size_t position) {
  const auto next = mark_after(marks, position);
  return next == marks.begin() ? LogicalType{} : std::prev(next)->type;
}

size_t offset_in(std::string_view whole, std::string_view part) {
  return static_cast<size_t>(part.begin() - whole.begin());
}

}  // namespace

LogicalType Document::stored_type(NodeId node) const {
  if (is(node, Kind::bytes)) return {LogicalType::Id::bytes};
  if (!is(node, Kind::number) && !is(node, Kind::string) && !is(node, Kind::null)) return {};
  const uint32_t bits = nodes_[node].count;
  return {static_cast<LogicalType::Id>(bits & 0xFFU), static_cast<uint8_t>(bits >> 8),
          static_cast<uint8_t>(bits >> 16)};
}

void Document::store_type(NodeId scalar, LogicalType type) {
  has_types_ = true;
  nodes_[scalar].count = uint32_t{std::to_underlying(type.id)} | uint32_t{type.scale} << 8 |
                         uint32_t{type.precision} << 16;
}

NodeId Document::set_type(NodeId scalar, LogicalType type) {
  store_type(scalar, type);
  // A container that is not indexed is copied as its text alone, which would lose the type.
  for (NodeId at = nodes_[scalar].parent; at != no_node; at = nodes_[at].parent) {
    if (!is_indexed(at)) index_members(at);
  }
  return scalar;
}

const Document::MarkedText* Document::marked_text_around(std::string_view json) const {
  constexpr std::less<> is_before;
  const auto found = std::ranges::find_if(marked_texts_, [&](const MarkedText& each) {
    return !is_before(json.begin(), each.text.begin()) && is_before(json.begin(), each.text.end());
  });
  return found == marked_texts_.end() ? nullptr : &*found;
}

LogicalType Document::marked_type(std::string_view json) const {
  const MarkedText* marked = marked_text_around(json);
  return marked == nullptr ? LogicalType{} : type_at(marked->marks, offset_in(marked->text, json));
}

void Document::mark_types(NodeId node, size_t position, std::vector<TypeMark>& marks) const {
  // Null needs a mark only where it would otherwise be taken for parsed JSON.
  const bool follows_json = !marks.empty() && marks.back().type.id == LogicalType::Id::parsed_json;
  if (is(node, Kind::boolean) ||
      (is(node, Kind::null) && type(node) == LogicalType{} && !follows_json))
    return;
  if (!is_container(node)) return add_type_mark(marks, position, type(node));
  const std::string_view json = nodes_[node].text;
  if (const MarkedText* marked = marked_text_around(json)) {
    const size_t start = offset_in(marked->text, json);
    add_type_mark(marks, position, type_at(marked->marks, start));
    for (auto mark = mark_after(marked->marks, start);
         mark != marked->marks.end() && mark->position < start + json.size(); ++mark)
      add_type_mark(marks, position + (mark->position - start), mark->type);
  } else if (is_indexed(node)) {
    for (const Member member : members(node))
      mark_types(member.value, position + offset_in(json, nodes_[member.value].text), marks);
  } else {
    add_type_mark(marks, position, {});
  }
}

}  // namespace penstock
