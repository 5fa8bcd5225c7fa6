#include "postgres/postgres_options.h"

#include "config/combinations.h"
#include "config/templates.h"
#include "postgres/connection_string.h"

namespace penstock::postgres {
namespace {

using config::Type;
using config::Value;

template <class T>
Result<> as_check(const Result<T>& result) {
  return result ? Result<>{} : std::unexpected(result.error());
}

Result<> check_url(const Value& url) { return as_check(connection_string(url.text)); }

Result<> check_table(const Value& table) {
  return as_check(parse_table_name(table.children.empty() ? table.text : with_sample_data(table)));
}

}  // namespace

void DeduplicateSettings::declare(config::Binder& bind) {
  bind(id,
       {.name = "id", .type = Type::expression, .help = "The id of an event.", .required = true});
  bind(keep, {.name = "keep",
              .type = Type::duration,
              .help = "How long an id is remembered.",
              .fallback = "7d",
              .min = 1000,
              .max = forever.count()});
  bind(table, {.name = "table",
               .help = "The table that stores the ids.",
               .computed_default = "`penstock_processed`, in the schema of `table`",
               .check = check_table});
}

void ChildSettings::declare(config::Binder& bind) {
  bind(table,
       {.name = "table", .help = "The child table.", .required = true, .check = check_table});
  bind(rows, {.name = "rows",
              .type = Type::expression,
              .help = "An array with one element for each row.",
              .required = true});
  bind(parent, {.name = "parent",
                .type = Type::map,
                .help = "Each column of the child that names its parent, with the parent's column.",
                .required = true,
                .children = {{.name = "column", .required = true}}});
  bind(columns, {.name = "columns",
                 .type = Type::map,
                 .help = "As the sink's `columns`, but `value` is the element.",
                 .computed_default = "each field to the column of its name",
                 .children = {{.name = "column", .type = Type::expression}}});
  bind(index, {.name = "index", .help = "A column for the element's position, counted from 1."});
}

void PostgresSettings::declare(config::Binder& bind) {
  bind(url, {.name = "url",
             .help = "A libpq connection string, such as "
                     "`postgresql://user:password@host:5432/database?sslmode=verify-full`.",
             .required = true,
             .remember_secrets = config::remember_credentials,
             .check = check_url});
  bind(table, {.name = "table",
               .type = Type::text_template,
               .help = "The table, as `name` or `schema.name`. Give either this or `sql`.",
               .check = check_table});
  bind(mode, {.name = "mode",
              .type = Type::choice,
              .help = "`upsert` updates the row with the same key. `insert_ignore` skips a record "
                      "that conflicts with any unique index. If you set `key`, it skips only "
                      "conflicts on that key.",
              .fallback = "insert",
              .words = {"insert", "upsert", "insert_ignore"}});
  bind(key, {.name = "key",
             .type = Type::list,
             .help = "The columns that identify a row. For an upsert, they need a unique index.",
             .computed_default = "the primary key",
             .children = {{.name = "column", .required = true}}});
  bind(columns,
       {.name = "columns",
        .type = Type::map,
        .help = R"(Columns and their values. Add `"*": value` to also write each field by name.)",
        .computed_default = "each field to the column of its name",
        .children = {{.name = "column", .type = Type::expression}}});
  bind(names, {.name = "names",
               .type = Type::choice,
               .help = "With `snake_case`, the field `eventId` goes to the column `event_id`, and "
                       "new columns are named in that way.",
               .fallback = "exact",
               .words = {"exact", "snake_case"}});
  bind(children, {.name = "children",
                  .type = Type::list,
                  .help = "Tables that take the record's arrays, in the same transaction.",
                  .children = {{.name = "child",
                                .type = Type::section,
                                .children = config::options_of<ChildSettings>()}}});
  bind(
      foreign_keys,
      {.name = "foreign_keys",
       .type = Type::choice,
       .help = "`check` dead-letters a row that breaks a foreign key. `wait` first tries it again "
               "while the other partitions go on. `unchecked` turns foreign keys and triggers off, "
               "as logical replication does.",
       .fallback = "check",
       .words = {"check", "wait", "unchecked"}});
  bind(foreign_key_wait, {.name = "foreign_key_wait",
                          .type = Type::duration,
                          .help = "How long a row waits with `foreign_keys: wait`.",
                          .fallback = "1m",
                          .min = 1,
                          .max = forever.count()});
  bind(source_position,
       {.name = "source_position",
        .help = "A `bigint` column for each row's position in the source database's log. A "
                "truncate needs it on a topic of several partitions."});
  bind(version, {.name = "version",
                 .help = "The name of a version column. An upsert never replaces a row that has a "
                         "higher version."});
  bind(unknown_fields,
       {.name = "unknown_fields",
        .type = Type::choice,
        .help = "What to do with a field that has no column. `ignore` counts such fields and logs "
                "each once. `reject` dead-letters the record as `unknown_field`.",
        .fallback = "ignore",
        .words = {"ignore", "reject", "add_columns"}});
  bind(create, {.name = "create",
                .type = Type::boolean,
                .help = "Whether to create a missing table, from a change event's schema or else "
                        "from the first records.",
                .fallback = "false"});
  bind(sql,
       {.name = "sql", .help = "One statement to run for each record, with `$1`, `$2` and so on."});
  bind(args, {.name = "args",
              .type = Type::list,
              .help = "The values of the parameters in `sql`.",
              .children = {{.name = "argument", .type = Type::expression}}});
  bind(deduplicate, {.name = "deduplicate",
                     .help = "Writes each event once, even if the topic has duplicates of it."});
  bind(delivery,
       delivery_option("`exactly_once` stores the offsets in the same transaction as the rows."));
  bind(offsets_table, {.name = "offsets_table",
                       .help = "The table in which `exactly_once` stores the offsets.",
                       .computed_default = "`penstock_offsets`, in the schema of `table`",
                       .check = check_table});
}

void check_combination(const SinkEntry& entry, const PostgresSettings& settings,
                       config::Problems& problems) {
  const auto forbid = std::bind_front(config::forbid, std::ref(problems));
  const bool has_sql = settings.sql.given;
  const bool deletes = *entry.common.tombstones == Tombstones::delete_row;
  if (!has_sql && !settings.table.given && !settings.table.is_misspelt && !settings.sql.is_misspelt)
    problems.error(entry.section.where, R"(sink "{}" needs "table", or "sql")", entry.name());
  for (const Value* other : std::initializer_list<const Value*>{
           &settings.table, &settings.mode, &settings.key, &settings.columns, &settings.version,
           &settings.unknown_fields, &settings.create, &settings.names, &settings.children,
           &settings.source_position})
    forbid(*other, has_sql, R"(does not go with "sql"; remove one of the two)");
  forbid(settings.sql, settings.sql && settings.sql.text.empty(), "is empty; write a statement");
  forbid(settings.sql, settings.sql.text.contains("{{"),
         R"(takes no template; write $1, and list the values in "args")");
  forbid(entry.common.tombstones, has_sql && deletes,
         R"(cannot delete through "sql"; use write, with a "when" that picks the tombstones)");
  forbid(settings.args, !has_sql, R"(needs "sql")");
  forbid(settings.version, !has_sql && *settings.mode != Mode::upsert, "needs mode: upsert");
  forbid(settings.offsets_table, *settings.delivery != Guarantee::exactly_once,
         "needs delivery: exactly_once");
  forbid(settings.unknown_fields,
         !settings.columns.children.empty() && !settings.columns["*"].given &&
             *settings.unknown_fields != UnknownFields::ignore,
         R"(is about fields that go by name; add "*": value to "columns")");
  forbid(settings.foreign_key_wait, *settings.foreign_keys != ForeignKeys::wait,
         "needs foreign_keys: wait");
  forbid(settings.source_position, !has_sql && !deletes, "needs tombstones: delete");
  forbid(settings.children, settings.table.children.size() > 1,
         R"(needs a "table" that is no template)");
  forbid(settings.children, settings.source_position.given,
         R"(does not go with "source_position"; remove one of the two)");
  std::set<std::string> tables{settings.table.text};
  for (const Value& each : settings.children.children) {
    const auto child = config::fields_of<ChildSettings>(each);
    forbid(child.parent, child.parent && child.parent.children.empty(),
           "is empty; give the child's column and the parent's, as in {order_id: id}");
    forbid(child.table, !tables.insert(*child.table).second,
           "names a table that this sink already writes; each array needs a table of its own");
  }
}

}  // namespace penstock::postgres
