#include "postgres/cells.h"

namespace penstock::postgres {

Result<NodeId> parse_cell(const Cell& cell, Document& document) {
  return cell.type().id == LogicalType::Id::nested
             ? document.parse_in_pages(cell.text(), cell.element_types())
             : document.parse(cell.text());
}

Cell borrowed_cell(Document& document, NodeId node) {
  const LogicalType type = document.type(node);
  switch (document.kind(node)) {
    case Kind::null:
      return {Cell::Kind::null, "", type};
    case Kind::string:
      return {Cell::Kind::text, document.text(node), type};
    case Kind::bytes:
      return {Cell::Kind::bytes, document.text(node)};
    default:
      return {Cell::Kind::json, document.verbatim(node).value_or("null"), type};
  }
}

Cell cell_of(Document& document, NodeId node, Arena& storage) {
  std::string json;
  std::vector<TypeMark> marks;
  if (document.is_container(node) && document.has_types() && document.write(node, json, marks) &&
      !marks.empty())
    return Cell::nested(json, marks, storage);
  const Cell cell = borrowed_cell(document, node);
  return {cell.kind(), storage.copy(cell.text()), cell.type()};
}

}  // namespace penstock::postgres
