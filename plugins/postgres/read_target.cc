#include "postgres/read_target.h"

#include "config/templates.h"
#include "postgres/connection_string.h"
#include "record/path.h"

namespace penstock::postgres {
namespace {

using config::Value;

std::string schema_of(const Value& table) {
  const bool has_fixed_schema = table && table.children.front().text.contains('.');
  return has_fixed_schema ? parse_table_name(with_sample_data(table)).value().schema : "";
}

TableName own_table(const Value& setting, const char* name, const Value& table) {
  return setting ? parse_table_name(setting.text).value() : TableName{schema_of(table), name};
}

// `name` is what `preview` calls it.
Slot change_slot(const Value& section, const char* member, const std::string& name) {
  return {.form = Slot::Form::change,
          .source = {.key = name, .where = section.where, .text = member}};
}

ChildTable read_child(const ChildSettings& settings, const std::string& parents_schema,
                      size_t cell) {
  const auto name = parse_table_name(*settings.table);
  const bool follows_parent = name && name->schema.empty() && !parents_schema.empty();
  ChildTable child{.table = follows_parent ? quote_name(parents_schema) + '.' + *settings.table
                                           : *settings.table,
                   .cell = cell,
                   .index = *settings.index,
                   .setting = to_string(settings.table.where)};
  for (const Value& column : settings.parent.children) {
    child.own_columns.push_back(column.key);
    child.parent_columns.push_back(column.text);
  }
  for (const Value& column : settings.columns.children) {
    if (column.key != "*") child.named_columns.push_back(column.key);
  }
  const auto path = Path::parse(settings.rows.text);
  if (path && path->field() == Field::value && path->steps().size() == 1)
    child.field = path->steps().front().name;
  return child;
}

// The slots that steer a write, and are no column's.
void add_leading_slots(const Value& section, const PostgresSettings& settings, bool deletes,
                       Target& target, std::vector<Slot>& slots) {
  const auto add = [&](Slot slot, Slot::Use use, bool is_hidden = false) {
    slot.use = use;
    slot.is_data = false;
    slot.is_hidden = is_hidden;
    slots.push_back(std::move(slot));
    return slots.size() - 1;
  };
  using enum Slot::Use;
  if (const Value& table = settings.table; table.children.size() > 1)
    target.table_cell =
        add({Slot::Form::text, table, escape_for_table, check_filled_table}, always);
  if (settings.deduplicate.given)
    target.id_cell = add({.source = settings.deduplicate->id}, to_write);
  const Slot key{.source = implied_expression(section, "key")};
  if (deletes) {
    target.key_cell = add(key, to_delete);
    target.truncate_cell = add(change_slot(section, "truncate", "truncate"), to_delete);
  }
  if (target.creates_table && target.key.empty() && (deletes || target.mode != Mode::insert))
    target.new_key_cell = add(key, to_write, true);
  if (target.creates_table || target.unknown_fields == UnknownFields::add_columns) {
    target.schema_cell = add(change_slot(section, "schema", ""), to_write, true);
    add(change_slot(section, "connector", ""), to_write, true);
  }
  for (const Value& each : settings.children.children) {
    const auto child = config::fields_of<ChildSettings>(each);
    Slot rows{.form = Slot::Form::rows, .source = child.rows, .columns = child.columns};
    rows.source.key = *child.table;
    target.children.push_back(read_child(child, target.schema, add(std::move(rows), to_write)));
  }
}

}  // namespace

Target read_target(const std::string& sink_name, const PostgresSettings& settings,
                   const Logger& log) {
  const Value& table = settings.table;
  const TableName offsets = own_table(settings.offsets_table, "penstock_offsets", table);
  return {.log = log,
          .sink_name = sink_name,
          .connection = connection_string(*settings.url).value_or(""),
          .table = is_fixed(table) ? with_sample_data(table) : "",
          .sql = *settings.sql,
          .mode = *settings.mode,
          .key = *settings.key,
          .version = *settings.version,
          .unknown_fields = *settings.unknown_fields,
          .creates_table = *settings.create,
          .is_exactly_once = *settings.delivery == Guarantee::exactly_once,
          .names = *settings.names,
          .foreign_keys = *settings.foreign_keys,
          .are_foreign_keys_chosen = settings.foreign_keys.given,
          .foreign_key_wait = *settings.foreign_key_wait,
          .source_position = *settings.source_position,
          .argument_count = settings.args.children.size(),
          .offsets_table = offsets,
          .processed_table = own_table(settings.deduplicate->table, "penstock_processed", table),
          .replayed_table = {offsets.schema, "penstock_replayed"},
          .truncated_table = {offsets.schema, "penstock_truncated"},
          .keep_processed = *settings.deduplicate->keep,
          .schema = schema_of(table),
          .table_setting = to_string(table.given ? table.where : settings.sql.where),
          .columns_setting = to_string(settings.columns.where)};
}

std::vector<Slot> make_slots(const Value& section, const PostgresSettings& settings, bool deletes,
                             Target& target) {
  std::vector<Slot> slots;
  const auto add = [&](Slot slot) { slots.push_back(std::move(slot)); };
  add_leading_slots(section, settings, deletes, target, slots);
  target.first_data_cell = slots.size();
  for (const Value& argument : settings.args.children) add({.source = argument});
  const Value& columns = settings.columns;
  for (const Value& column : columns.children) {
    if (column.key == "*") continue;
    target.columns.push_back(column.key);
    // A tombstone lacks only its value, so columns that do not use the value are evaluated for it
    // too.
    const bool needs_value = column.text.contains("value") || column.text.contains("record");
    add({.source = column, .use = needs_value ? Slot::Use::to_write : Slot::Use::always});
  }
  if (!target.source_position.empty()) {
    target.columns.push_back(target.source_position);
    target.column_types[target.source_position] = "bigint";
    add(change_slot(section, "position", target.source_position));
  }
  if (target.sql.empty() && (columns.children.empty() || columns["*"].given)) {
    add({.form = Slot::Form::fields,
         .source = columns["*"].given ? columns["*"] : implied_expression(section, "value"),
         .use = Slot::Use::to_write});
  }
  return slots;
}

}  // namespace penstock::postgres
