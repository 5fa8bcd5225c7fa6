#include "postgres/child_items.h"

#include "postgres/cells.h"

namespace penstock::postgres {

Target child_target(const Target& parent, const ChildTable& child) {
  Target target{.log = parent.log,
                .sink_name = parent.sink_name,
                .connection = parent.connection,
                .table = child.table,
                .unknown_fields = parent.unknown_fields,
                .creates_table = parent.creates_table,
                // A record's children commit together, and none may be left out.
                .is_exactly_once = true,
                .names = parent.names,
                .foreign_keys = parent.foreign_keys,
                .are_foreign_keys_chosen = true,
                .columns = child.own_columns,
                .parent_column_count = child.own_columns.size(),
                .table_setting = child.setting,
                .columns_setting = child.setting};
  if (!child.index.empty()) {
    target.columns.push_back(child.index);
    target.column_types[child.index] = "integer";
  }
  if (parent.unknown_fields != UnknownFields::add_columns)
    target.required_columns = child.named_columns;
  return target;
}

void ChildItems::clear() {
  items_.clear();
  places_.clear();
  storage_.clear();
}

RecordResult<> ChildItems::add(const ChildTable& child, const Item& parent, size_t place,
                               std::span<const Cell> link) {
  const Cell& array = parent.cells[child.cell];
  if (array.kind() != Cell::Kind::json) return {};
  document_.clear();
  const auto elements = parse_cell(array, document_);
  if (!elements) return refuse("postgres_54000", elements.error());
  for (size_t i = 0; i < document_.members(*elements).size(); ++i) {
    cells_.assign(link.begin(), link.end());
    if (!child.index.empty())
      cells_.emplace_back(Cell::Kind::json, storage_.copy(fmt::format_int{i + 1}.c_str()));
    for (const Member field : document_.members(document_.members(*elements)[i].value)) {
      cells_.emplace_back(Cell::Kind::text, storage_.copy(field.name));
      cells_.push_back(cell_of(document_, field.value, storage_));
    }
    items_.push_back(
        {.message = parent.message, .cells = storage_.copy(std::span<const Cell>{cells_})});
    places_.push_back(place);
  }
  return {};
}

Batch ChildItems::batch() {
  batch_.clear();
  for (const Item& item : items_) batch_.push_back(&item);
  return batch_;
}

Failure ChildItems::blame_parent(const ChildTable& child, Failure failure) const {
  failure.item = failure.item && *failure.item < places_.size()
                     ? std::optional{places_[*failure.item]}
                     : std::nullopt;
  if (failure.verdict == Verdict::rejected)
    failure.message.insert(0, fmt::format("child table {}: ", child.table));
  return failure;
}

}  // namespace penstock::postgres
