#include "iceberg/schema_change.h"

#include "iceberg/schema.h"

namespace penstock::iceberg {
namespace {

void add_declared(Column& column, const Column& declared) {
  if (column.type != declared.type || !column.is_group()) return;
  if (column.type != Type::structure)
    return add_declared(column.children.front(), declared.children.front());
  for (const Column& child : declared.children) {
    if (const size_t position = column.search(child.name); position < column.children.size()) {
      add_declared(column.children[position], child);
    } else {
      column.add(child);
    }
  }
}

Column columns_to_start_with(const Layout* layout, const std::optional<Column>& declared) {
  Column columns = layout != nullptr ? *layout->columns : Column{.type = Type::structure};
  if (declared) add_declared(columns, *declared);
  return columns;
}

}  // namespace

bool shows_type(const Document& document, NodeId value) {
  if (!document.is_container(value)) return value != no_node && document.kind(value) != Kind::null;
  return std::ranges::any_of(document.members(value),
                             [&](const Member& each) { return shows_type(document, each.value); });
}

bool needs_promotion(const parquet::Shredder::Misfit& misfit, Document& document) {
  // The keys of a map are never promoted here, since `write_schema` leaves them alone.
  if (misfit.cause != parquet::Shredder::Misfit::Cause::wrong_type || misfit.column->id == 0 ||
      (misfit.column->name.empty() && misfit.path.ends_with(".key")))
    return false;
  const auto wider = promoted(*misfit.column);
  return wider && parquet::ValueConverter{}.convert(*wider, document, misfit.value);
}

SchemaChange::SchemaChange(const Layout* layout, const std::optional<Column>& declared)
    : columns_(columns_to_start_with(layout, declared)), shredder_(columns_) {
  if (layout != nullptr) partition_names_ = layout->partition_names;
}

bool SchemaChange::promote_for(Document& document, NodeId row) {
  std::vector<std::pair<Column*, Column>> before;
  for (;;) {
    scratch_.truncate(0);
    const auto misfit = shredder_.pack(document, row, scratch_);
    if (!misfit) return true;
    if (!needs_promotion(*misfit, document)) break;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is one of this object's columns.
    auto* column = const_cast<Column*>(misfit->column);
    before.emplace_back(column, *column);
    *column = promoted(*column).value_or(*column);
  }
  for (auto& [column, as_it_was] : before) *column = std::move(as_it_was);
  return false;
}

RecordResult<> SchemaChange::add(Document& document, NodeId row) {
  if (!promote_for(document, row)) return {};
  // Each object with unknown fields becomes a row of its structure's tracker.
  std::vector<std::pair<const Column*, NodeId>> rows;
  for (const auto& [structure, path, field] : shredder_.unknown_fields()) {
    if (!shows_type(document, field.value) || structure->positions.contains(field.name)) continue;
    if (rows.empty() || rows.back().first != structure ||
        document.position(rows.back().second, field.name))
      rows.emplace_back(structure, document.make(Kind::object));
    document.append(rows.back().second, field.name, field.value);
  }
  bool has_changed = false;
  for (const auto& [structure, fields] : rows) {
    parquet::SchemaTracker& tracker =
        new_fields_
            .try_emplace(structure, std::nullopt, parquet::UnknownFields::add_columns, nullptr)
            .first->second;
    const auto before = tracker.schema();
    if (auto admitted = tracker.admit(document, fields); !admitted) return admitted;
    has_changed |= tracker.schema() != before;
  }
  return has_changed ? check_new_columns(columns(), partition_names_) : RecordResult<>{};
}

Column SchemaChange::with_new_fields(const Column& column) const {
  Column whole = column;
  for (size_t i = 0; i < column.children.size(); ++i)
    whole.children[i] = with_new_fields(column.children[i]);
  if (const auto found = new_fields_.find(&column); found != new_fields_.end()) {
    const auto schema = found->second.schema();
    for (const Column& child : schema->children) {
      if (auto known = known_part(child)) whole.add(std::move(*known));
    }
  }
  return whole;
}

bool commit_schema(Table& table, const Column& columns, Deadline deadline) {
  const Metadata& metadata = table.metadata();
  int32_t last_id = metadata.last_column_id;
  Json schema = write_schema(table.layout()->schema, columns, last_id);
  int32_t schema_id = 0;
  for (const Json& each : Json::parse(metadata.schemas))
    schema_id = std::max(schema_id, each.value("schema-id", 0) + 1);
  schema["schema-id"] = schema_id;
  const int32_t added = last_id - metadata.last_column_id;
  const bool is_committed = table.update(
      Json::array(
          {{{"type", "assert-current-schema-id"}, {"current-schema-id", metadata.schema_id}},
           {{"type", "assert-last-assigned-field-id"},
            {"last-assigned-field-id", metadata.last_column_id}}}),
      Json::array(
          {{{"action", "add-schema"}, {"schema", std::move(schema)}, {"last-column-id", last_id}},
           {{"action", "set-current-schema"}, {"schema-id", -1}}}),
      deadline);
  if (is_committed) {
    table.warehouse().context.log.info(
        R"(sink "{}": table {} is widened, {})", table.warehouse().target.sink_name, table.name(),
        added > 0 ? "with " + count_of(static_cast<uint64_t>(added), "new field")
                  : "by a promotion");
  }
  return is_committed;
}

}  // namespace penstock::iceberg
