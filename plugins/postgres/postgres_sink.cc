#include "postgres/postgres_sink.h"

#include <libpq-fe.h>

#include "base/units.h"
#include "config/templates.h"
#include "postgres/connection_string.h"
#include "postgres/new_columns.h"
#include "postgres/postgres_admin.h"
#include "postgres/postgres_options.h"
#include "postgres/postgres_writer.h"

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

Target read_target(const Value& settings) {
  const Value& table = settings["table"];
  const TableName offsets = own_table(settings["offsets_table"], "penstock_offsets", table);
  return {
      .sink_name = settings.key,
      .connection = connection_string(settings["url"].text).value_or(""),
      .table = is_fixed(table) ? with_sample_data(table) : "",
      .sql = settings["sql"].text,
      .mode = static_cast<Mode>(settings["mode"].number),
      .key = settings["key"].texts(),
      .version = settings["version"].text,
      .unknown_fields = static_cast<UnknownFields>(settings["unknown_fields"].number),
      .creates_table = settings["create"].flag(),
      .is_exactly_once = settings["delivery"].is("exactly_once"),
      .argument_count = settings["args"].children.size(),
      .offsets_table = offsets,
      .processed_table = own_table(settings["deduplicate"]["table"], "penstock_processed", table),
      .replayed_table = {offsets.schema, "penstock_replayed"},
      .keep_processed = settings["deduplicate"]["keep"].duration(),
      .schema = schema_of(table),
      .table_setting = to_string(settings[table.given ? "table" : "sql"].where),
      .columns_setting = to_string(settings["columns"].where)};
}

// Also tells the target which cell is which.
std::vector<Slot> make_slots(const Value& settings, Target& target) {
  std::vector<Slot> slots;
  const auto add = [&](Slot slot) {
    slots.push_back(std::move(slot));
    return slots.size() - 1;
  };
  if (const Value& table = settings["table"]; table.children.size() > 1)
    target.table_cell = add({Slot::Form::text, table, escape_for_table, check_filled_table});
  if (settings["deduplicate"].given)
    target.id_cell = add(
        {.source = settings["deduplicate"]["id"], .use = Slot::Use::to_write, .is_data = false});
  if (settings["tombstones"].is("delete"))
    target.key_cell = add({.source = implied_expression(settings, "key"),
                           .use = Slot::Use::to_delete,
                           .is_data = false});
  target.first_data_cell = slots.size();
  for (const Value& argument : settings["args"].children) add({.source = argument});
  const Value& columns = settings["columns"];
  for (const Value& column : columns.children) {
    if (column.key == "*") continue;
    target.columns.push_back(column.key);
    // A tombstone has all but its value.
    const bool needs_value = column.text.contains("value") || column.text.contains("record");
    add({.source = column, .use = needs_value ? Slot::Use::to_write : Slot::Use::always});
  }
  if (target.sql.empty() && (columns.children.empty() || columns["*"].given)) {
    add({.form = Slot::Form::fields,
         .source = columns["*"].given ? columns["*"] : implied_expression(settings, "value"),
         .use = Slot::Use::to_write});
  }
  return slots;
}

Sink make_sink(const Value& settings, config::Problems& problems) {
  check_combination(settings, problems);
  Target target = read_target(settings);
  Sink sink{.slots = make_slots(settings, target)};
  // Two lanes that update the same rows in different orders would deadlock.
  if (!target.sql.empty()) sink.default_concurrency = 1;
  sink.admin = make_admin(target);
  if (target.is_exactly_once) {
    sink.make_checkpoint_writer = [target](const SinkContext& context) {
      return make_checkpoint_writer(target, context.group());
    };
  } else {
    sink.make_writer = [target](const SinkContext& context) {
      return make_writer(target, context.group());
    };
  }
  return sink;
}

}  // namespace

SinkType sink_type() {
  return {.name = "postgres",
          .help = "Writes rows to a table, or runs a statement; see [Postgres](sinks/postgres.md).",
          .options = options(),
          .default_concurrency = 2,
          .max_concurrency = 64,
          .default_batch_records = 10'000,
          .default_batch_bytes = 8 * MiB,
          .destination_keys = {"url", "table", "sql", "offsets_table"},
          .can_delete = true,
          .make = make_sink};
}

std::string library_version() {
  return fmt::format("{}.{}", PQlibVersion() / 10'000, PQlibVersion() % 10'000);
}

std::string draft_table(const Value& settings, Batch sample) {
  Target target = read_target(settings);
  make_slots(settings, target);
  return table_draft(target, parse_table_name(target.table).value(), sample);
}

}  // namespace penstock::postgres
