#include "postgres/postgres_options.h"

#include "base/secrets.h"
#include "config/combinations.h"
#include "config/templates.h"
#include "postgres/connection_string.h"
#include "postgres/target.h"
#include "sink/sink.h"

namespace penstock::postgres {
namespace {

using config::Type;
using config::Value;

template <class T>
Result<> as_check(const Result<T>& result) {
  return result ? Result<>{} : std::unexpected(result.error());
}

Result<> check_url(const Value& url) {
  secrets::remember_credentials_in(url.text);
  return as_check(connection_string(url.text));
}

Result<> check_table(const Value& table) {
  return as_check(parse_table_name(table.children.empty() ? table.text : with_sample_data(table)));
}

}  // namespace

std::vector<config::Option> options() {
  return {
      {.name = "url",
       .help = "As libpq takes it: "
               "`postgresql://user:password@host:5432/database?sslmode=verify-full`.",
       .required = true,
       .check = check_url},
      {.name = "table",
       .type = Type::text_template,
       .help = "`name` or `schema.name`. A sink has this or `sql`.",
       .check = check_table},
      {.name = "mode",
       .type = Type::choice,
       .help = "`upsert` updates the row with the same key. `insert_ignore` passes over a record "
               "that any unique index already has, or with `key` that one.",
       .fallback = "insert",
       .words = {"insert", "upsert", "insert_ignore"}},
      {.name = "key",
       .type = Type::list,
       .help = "The columns that tell rows apart. To upsert, they need a unique index.",
       .computed_default = "the primary key",
       .children = {{.name = "column", .required = true}}},
      {.name = "columns",
       .type = Type::map,
       .help = R"(Columns and their values. `"*": value` sends the fields by name beside these.)",
       .computed_default = "each field to the column of its name",
       .children = {{.name = "column", .type = Type::expression}}},
      {.name = "version",
       .help = "A column. An upsert never replaces a row that has a higher value in it."},
      {.name = "unknown_fields",
       .type = Type::choice,
       .help =
           "What to do with a field that has no column. Ignored ones are counted, and logged once.",
       .fallback = "ignore",
       .words = {"ignore", "reject", "add_columns"}},
      {.name = "create",
       .type = Type::boolean,
       .help = "Whether to make a missing table from the first records.",
       .fallback = "false"},
      {.name = "sql", .help = "One statement to run for each record, with `$1`, `$2` and so on."},
      {.name = "args",
       .type = Type::list,
       .help = "The values of those parameters.",
       .children = {{.name = "argument", .type = Type::expression}}},
      {.name = "deduplicate",
       .type = Type::section,
       .help = "Writes each event once, however often the topic has it.",
       .children = {{.name = "id",
                     .type = Type::expression,
                     .help = "What tells events apart.",
                     .required = true},
                    {.name = "keep",
                     .type = Type::duration,
                     .help = "How long an id is remembered.",
                     .fallback = "7d",
                     .min = 1000,
                     .max = forever.count()},
                    {.name = "table",
                     .help = "Where the ids are kept.",
                     .computed_default = "`penstock_processed`, beside `table`",
                     .check = check_table}}},
      delivery_option("`exactly_once` stores the offsets in the data's own transaction."),
      {.name = "offsets_table",
       .help = "Where it stores them.",
       .computed_default = "`penstock_offsets`, beside `table`",
       .check = check_table}};
}

void check_combination(const Value& settings, config::Problems& problems) {
  const auto forbid = std::bind_front(config::forbid, std::cref(settings), std::ref(problems));
  const bool has_sql = settings["sql"].given;
  if (!has_sql && !settings["table"].given && !settings["table"].is_misspelt &&
      !settings["sql"].is_misspelt)
    problems.error(settings.where, R"(sink "{}" needs "table", or "sql")", settings.key);
  for (const char* key : {"table", "mode", "key", "columns", "version", "unknown_fields", "create"})
    forbid(key, has_sql, R"(does not go with "sql"; remove one of the two)");
  forbid("sql", settings["sql"] && settings["sql"].text.empty(), "is empty; write a statement");
  forbid("sql", settings["sql"].text.contains("{{"),
         R"(takes no template; write $1, and list the values in "args")");
  forbid("tombstones", has_sql && settings["tombstones"].is("delete"),
         R"(cannot delete through "sql"; use write, with a "when" that picks the tombstones)");
  forbid("args", !has_sql, R"(needs "sql")");
  forbid("version", !has_sql && !settings["mode"].is("upsert"), "needs mode: upsert");
  forbid("offsets_table", !settings["delivery"].is("exactly_once"), "needs delivery: exactly_once");
  forbid("unknown_fields",
         !settings["columns"].children.empty() && !settings["columns"]["*"].given &&
             !settings["unknown_fields"].is("ignore"),
         R"(is about fields that go by name; add "*": value to "columns")");
  const bool needs_key = !settings["mode"].is("insert") || settings["tombstones"].is("delete");
  forbid("create", settings["create"].flag() && needs_key && settings["key"].children.empty(),
         R"(needs "key" here, for the new table's primary key)");
}

}  // namespace penstock::postgres
