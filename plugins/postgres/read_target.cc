#include "postgres/read_target.h"

#include "config/templates.h"
#include "postgres/connection_string.h"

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
          .argument_count = settings.args.children.size(),
          .offsets_table = offsets,
          .processed_table = own_table(settings.deduplicate->table, "penstock_processed", table),
          .replayed_table = {offsets.schema, "penstock_replayed"},
          .keep_processed = *settings.deduplicate->keep,
          .schema = schema_of(table),
          .table_setting = to_string(table.given ? table.where : settings.sql.where),
          .columns_setting = to_string(settings.columns.where)};
}

std::vector<Slot> make_slots(const Value& section, const PostgresSettings& settings, bool deletes,
                             Target& target) {
  std::vector<Slot> slots;
  const auto add = [&](Slot slot) {
    slots.push_back(std::move(slot));
    return slots.size() - 1;
  };
  if (const Value& table = settings.table; table.children.size() > 1)
    target.table_cell = add({Slot::Form::text, table, escape_for_table, check_filled_table});
  if (settings.deduplicate.given)
    target.id_cell =
        add({.source = settings.deduplicate->id, .use = Slot::Use::to_write, .is_data = false});
  if (deletes)
    target.key_cell = add({.source = implied_expression(section, "key"),
                           .use = Slot::Use::to_delete,
                           .is_data = false});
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
  if (target.sql.empty() && (columns.children.empty() || columns["*"].given)) {
    add({.form = Slot::Form::fields,
         .source = columns["*"].given ? columns["*"] : implied_expression(section, "value"),
         .use = Slot::Use::to_write});
  }
  return slots;
}

}  // namespace penstock::postgres
