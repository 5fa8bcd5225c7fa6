#pragma once

#include "record/document.h"
#include "sink/item.h"

// Takes an array's or an object's cell apart, into cells that keep their types.
namespace penstock::postgres {

// The node points into the cell's text.
[[nodiscard]] Result<NodeId> parse_cell(const Cell& cell, Document& document);

// Requires a node of a parsed cell. The result outlives the document.
[[nodiscard]] Cell cell_of(Document& document, NodeId node, Arena& storage);

// The cell is valid only as long as the document is. An array or object loses its types.
[[nodiscard]] Cell borrowed_cell(Document& document, NodeId node);

// Whether a column gets NULL or nothing. JSON's own null is a value.
[[nodiscard]] inline bool lacks_value(const Cell& cell) {
  return cell.kind() <= Cell::Kind::null && cell.type().id != LogicalType::Id::parsed_json;
}

}  // namespace penstock::postgres
