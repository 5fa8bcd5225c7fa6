#include "postgres/postgres_sink.h"

#include <libpq-fe.h>

#include "base/secrets.h"
#include "base/units.h"
#include "postgres/postgres_writer.h"

namespace penstock::postgres {
namespace {

using config::Problems;
using config::Type;
using config::Value;

template <class T>
Result<> as_check(const Result<T>& result) {
  return result ? Result<>{} : std::unexpected(result.error());
}

Sink make_sink(const Value& settings, Problems& /*problems*/) {
  const Value& columns = settings["columns"];
  Target target{.sink_name = settings.key,
                .connection = connection_string(settings["url"].text).value_or(""),
                .name = parse_table_name(settings["table"].text).value_or(TableName{}),
                .mode = static_cast<Mode>(settings["mode"].number),
                .by_name = columns.children.empty() || columns["*"].given,
                .table_setting = to_string(settings["table"].where),
                .columns_setting = to_string(columns.where)};
  Sink sink;
  for (const Value& column : columns.children) {
    if (column.key == "*") continue;
    target.columns.push_back(column.key);
    sink.slots.push_back({Slot::Form::value, column});
  }
  if (target.by_name) {
    const Value whole_value{
        .key = "value", .where = settings.where, .state = Value::State::usable, .text = "value"};
    sink.slots.push_back({Slot::Form::fields, columns["*"].given ? columns["*"] : whole_value});
  }
  sink.make_writer = [target] { return make_writer(target); };
  return sink;
}

}  // namespace

SinkType sink_type() {
  return {
      .name = "postgres",
      .help = "Writes rows to a table; see [Sinks](sinks.md#postgres).",
      .options =
          {{.name = "url",
            .help = "As libpq takes it: `postgresql://user:password@host:5432/database`.",
            .required = true,
            .check =
                [](const Value& url) {
                  secrets::remember_credentials_in(url.text);
                  return as_check(connection_string(url.text));
                }},
           {.name = "table",
            .help = "`name` or `schema.name`. It must exist.",
            .required = true,
            .check = [](const Value& table) { return as_check(parse_table_name(table.text)); }},
           {.name = "mode",
            .type = Type::choice,
            .help =
                "`upsert` updates the row with the same primary key. `insert_ignore` passes over "
                "a record that any unique index already has.",
            .fallback = "insert",
            .words = {"insert", "upsert", "insert_ignore"}},
           {.name = "columns",
            .type = Type::map,
            .help =
                R"(Columns and their values. `"*": value` sends the fields by name beside these.)",
            .computed_default = "each field to the column of its name",
            .children = {{.name = "column", .type = Type::expression}}}},
      .default_concurrency = 2,
      .max_concurrency = 64,
      .default_batch_records = 10'000,
      .default_batch_bytes = 8 * MiB,
      .make = make_sink};
}

std::string library_version() {
  return fmt::format("{}.{}", PQlibVersion() / 10'000, PQlibVersion() % 10'000);
}

}  // namespace penstock::postgres
