#include "postgres/catalogue.h"

#include <sys/socket.h>

#include <algorithm>

#include <map>
#include <pqxx/pqxx>
#include <thread>

#include "base/text.h"
#include "base/wakeup.h"
#include "postgres/errors.h"

namespace penstock::postgres {
namespace {

// The planner overestimates the recursive queries here, and would JIT-compile each.
constexpr std::string_view without_jit = "SELECT set_config('jit', 'off', true)";

// Table `c` and its partitions. Here and below, subqueries make an index look-up for each table,
// since a join could scan a whole catalogue for each of thousands of tables.
constexpr std::string_view family = R"(
WITH RECURSIVE family(id) AS (
  SELECT c.oid
  UNION ALL
  SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = id)) FROM family))";

const std::string& signature() {
  static const std::string sql = fmt::format(R"(
md5(concat_ws(' ', c.oid, c.relchecks, c.relhasrules, c.relrowsecurity, c.relforcerowsecurity,
  c.relispartition,
  ARRAY(SELECT (oid, conkey) FROM pg_constraint WHERE conrelid = c.oid ORDER BY oid),
  ARRAY(SELECT oid FROM pg_attrdef WHERE adrelid = c.oid ORDER BY oid),
  ARRAY({} SELECT (id,
          ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = id ORDER BY 1),
          ARRAY(SELECT (oid, xmin) FROM pg_trigger WHERE tgrelid = id ORDER BY oid))
        FROM family ORDER BY id),
  ARRAY(SELECT (attname, atttypid, atttypmod, attnotnull, attidentity, attgenerated)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum))))",
                                             family);
  return sql;
}

// The columns are in the order of the fields of `Dependencies`. In `tgtype`, 4 is INSERT, 16 UPDATE
// and 8 DELETE. TimescaleDB's own triggers are ignored, since they only do its bookkeeping.
constexpr std::string_view dependencies_query = R"(
SELECT found.*, c.place FROM (VALUES {tables}) AS c(place, oid), LATERAL (
{family},
triggers AS (
  SELECT t.* FROM family, LATERAL (SELECT * FROM pg_trigger WHERE tgrelid = id OFFSET 0) t),
indexes AS (
  SELECT i.* FROM family, LATERAL (SELECT * FROM pg_index WHERE indrelid = id OFFSET 0) i
  WHERE indisunique OR indisexclusion),
foreign_keys AS (
  SELECT tgrelid, k.* FROM triggers,
    LATERAL (SELECT * FROM pg_constraint WHERE oid = tgconstraint AND contype = 'f' OFFSET 0) k),
expressions(class, id) AS (
  SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = c.oid
  UNION ALL
  SELECT k.* FROM family, LATERAL (
    SELECT tableoid, oid FROM pg_constraint WHERE conrelid = id AND contype = 'c' OFFSET 0) k),
code(events) AS (
  SELECT tgtype FROM triggers
  WHERE NOT tgisinternal AND tgenabled <> 'D' AND
    (SELECT pronamespace::regnamespace::text FROM pg_proc WHERE oid = tgfoid) !~ '^_timescaledb_'
  UNION ALL
  SELECT 28 FROM family
  WHERE (SELECT relkind IN ('v', 'f') OR relhasrules FROM pg_class WHERE oid = id)
  UNION ALL
  SELECT 28 WHERE row_security_active(c.oid)
  UNION ALL
  SELECT 28 FROM foreign_keys WHERE confrelid = tgrelid AND confrelid <> c.oid AND conparentid = 0
  UNION ALL
  SELECT 20 FROM expressions, LATERAL (
    SELECT refobjid FROM pg_depend
    WHERE classid = class AND objid = id AND refclassid = 'pg_proc'::regclass OFFSET 0) d
  WHERE (SELECT provolatile <> 'i' AND lanname NOT IN ('c', 'internal')
         FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid = refobjid))
SELECT
  EXISTS (SELECT FROM code WHERE events & 4 > 0),
  EXISTS (SELECT FROM code WHERE events & 16 > 0),
  EXISTS (SELECT FROM code WHERE events & 8 > 0),
  EXISTS (SELECT FROM indexes WHERE NOT indimmediate) OR EXISTS (
    SELECT FROM foreign_keys WHERE coalesce(pg_partition_root(conrelid), conrelid) =
                                   coalesce(pg_partition_root(confrelid), confrelid)),
  (SELECT count(*) > 1 FROM indexes
   WHERE indrelid = c.oid OR NOT (SELECT relispartition FROM pg_class WHERE oid = indexrelid))
  OR EXISTS (SELECT FROM indexes, unnest(indcollation) AS used
             WHERE NOT (SELECT collisdeterministic FROM pg_collation WHERE oid = used)),
  EXISTS (SELECT FROM foreign_keys WHERE conrelid = tgrelid),
  EXISTS (SELECT FROM foreign_keys WHERE confrelid = tgrelid),
  EXISTS (SELECT FROM triggers WHERE tginitdeferred),
  (SELECT count(*) > 1 FROM family),
  EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
) found)";

// A sequence is a bigint by default, so it can pass the maximum of a smaller column.
constexpr std::string_view outgrown_query = R"(
SELECT attname FROM pg_attribute
JOIN pg_attrdef a ON adrelid = attrelid AND adnum = attnum
JOIN pg_depend ON classid = a.tableoid AND objid = a.oid AND refclassid = 'pg_class'::regclass
JOIN pg_sequence ON seqrelid = refobjid
WHERE attrelid = to_regclass($1) AND attlen IN (2, 4) AND
  CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE')
       THEN pg_sequence_last_value(seqrelid) >= 2 ^ (8 * attlen - 1) END)";

constexpr std::string_view tables_query = R"(
SELECT found.*, place
FROM (VALUES {wanted}) AS wanted(place, schema, lower_schema, name, lower_name), LATERAL (
  SELECT c.oid, format('%I.%I', n.nspname, c.relname),
         c.relkind <> 'v' AND NOT c.relhasrules AND NOT c.relrowsecurity, c.relchecks > 0,
         {signature}
  FROM pg_class c, LATERAL (SELECT nspname FROM pg_namespace WHERE oid = relnamespace OFFSET 0) n
  WHERE c.relkind IN ('r', 'p', 'v', 'f') AND c.relname = ANY (ARRAY[name, lower_name])
    AND CASE WHEN schema = '' THEN pg_table_is_visible(c.oid)
             ELSE n.nspname IN (schema, lower_schema) END
  ORDER BY n.nspname = schema DESC, c.relname = name DESC
  LIMIT 1) found)";

// `chain` follows each column's type down through domains and one array.
constexpr std::string_view columns_query = R"(
SELECT found.*, place FROM (VALUES {tables}) AS wanted(place, id), LATERAL (
WITH RECURSIVE chain AS (
  SELECT attnum, atttypid AS type, false AS in_array, 0 AS depth
  FROM pg_attribute WHERE attrelid = wanted.id AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
         in_array OR t.typtype <> 'd', depth + 1
  FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.type OFFSET 0) t
  WHERE t.typtype = 'd' OR (t.typelem <> 0 AND t.typlen = -1 AND NOT in_array)
), types AS (
  SELECT attnum, bool_or(in_array) AS is_array,
         (array_agg(type ORDER BY depth DESC) FILTER (WHERE NOT in_array))[1] AS base,
         (array_agg(t.typname ORDER BY depth DESC))[1] AS innermost,
         bool_or(t.typnotnull AND NOT in_array) AS not_null,
         bool_or(t.typdefaultbin IS NOT NULL AND NOT in_array) AS has_default
  FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.type OFFSET 0) t GROUP BY attnum
)
SELECT a.attname, quote_ident(a.attname), format_type(base, -1), innermost, is_array,
       EXISTS (SELECT FROM pg_constraint
               WHERE conrelid = a.attrelid AND contype = 'p' AND a.attnum = ANY (conkey)),
       a.attnotnull OR not_null,
       a.atthasdef OR a.attidentity <> '' OR has_default OR c.relkind = 'v',
       a.attgenerated <> '', a.attidentity = 'a', a.atttypid, a.atttypmod,
       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = a.attrelid AND
               (SELECT confrelid = tgrelid AND a.attnum = ANY (confkey)
                FROM pg_constraint WHERE oid = tgconstraint)),
       a.attnum
FROM pg_attribute a JOIN types USING (attnum) JOIN pg_class c ON c.oid = a.attrelid
WHERE a.attrelid = wanted.id OFFSET 0) found ORDER BY attnum)";

// The same for one type.
constexpr std::string_view type_query = R"(
WITH RECURSIVE chain AS (
  SELECT $1::oid AS type, false AS in_array, 0 AS depth
  UNION ALL
  SELECT CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
         in_array OR t.typtype <> 'd', depth + 1
  FROM chain JOIN pg_type t ON t.oid = chain.type
  WHERE t.typtype = 'd' OR (t.typelem <> 0 AND t.typlen = -1 AND NOT in_array)
)
SELECT t.typname, in_array FROM chain JOIN pg_type t ON t.oid = chain.type
ORDER BY depth DESC LIMIT 1)";

TypeKind kind_of(const std::string& type) {
  static const std::map<std::string, TypeKind> kinds{
      {"text", TypeKind::text},           {"varchar", TypeKind::text},
      {"int2", TypeKind::integer},        {"int4", TypeKind::integer},
      {"int8", TypeKind::integer},        {"uuid", TypeKind::uuid},
      {"json", TypeKind::json},           {"jsonb", TypeKind::json},
      {"bytea", TypeKind::bytea},         {"numeric", TypeKind::numeric},
      {"money", TypeKind::numeric},       {"bit", TypeKind::bit},
      {"varbit", TypeKind::varbit},       {"hstore", TypeKind::hstore},
      {"point", TypeKind::shape},         {"line", TypeKind::shape},
      {"lseg", TypeKind::shape},          {"box", TypeKind::shape},
      {"path", TypeKind::shape},          {"polygon", TypeKind::shape},
      {"circle", TypeKind::shape},        {"geometry", TypeKind::geometry},
      {"geography", TypeKind::geometry},  {"sparsevec", TypeKind::sparsevec},
      {"interval", TypeKind::interval},   {"timetz", TypeKind::timetz},
      {"date", TypeKind::date},           {"time", TypeKind::time},
      {"timestamp", TypeKind::timestamp}, {"timestamptz", TypeKind::timestamptz}};
  const auto found = kinds.find(type);
  return found == kinds.end() ? TypeKind::other : found->second;
}

// libpqxx has no timeout for a server that has frozen, so its socket is shut at the deadline.
std::jthread cut_off_at(Deadline deadline, int socket) {
  return std::jthread{[deadline, socket](const std::stop_token& stop) {
    if (sleep_until(deadline, stop)) shutdown(socket, SHUT_RDWR);
  }};
}

// The two statements make one transaction, so the setting does not outlive them.
pqxx::result query(pqxx::nontransaction& session, const std::string& sql) {
  return session.exec(fmt::format("{}; {}", without_jit, sql));
}

template <class Row>
Dependencies dependencies_of(const Row& row) {
  const auto flag = [&](int column) { return row[column].template as<bool>(); };
  return {.runs_code_on_insert = flag(0),
          .runs_code_on_update = flag(1),
          .runs_code_on_delete = flag(2),
          .checks_after_statement = flag(3),
          .has_other_conflicts = flag(4),
          .has_foreign_key = flag(5),
          .is_referenced = flag(6),
          .has_deferred_constraint = flag(7),
          .is_parent = flag(8),
          .is_child = flag(9)};
}

template <class Row>
Column column_of(const Row& row) {
  const auto flag = [&](int column) { return row[column].template as<bool>(); };
  return {.name = row[0].c_str(),
          .quoted_name = row[1].c_str(),
          .base_type = row[2].c_str(),
          .type_id = row[10].c_str(),
          .type_modifier = row[11].c_str(),
          .kind = kind_of(row[3].c_str()),
          .is_array = flag(4),
          .is_key = flag(5),
          .is_not_null = flag(6),
          .has_default = flag(7),
          .is_generated = flag(8),
          .is_always_identity = flag(9),
          .is_referenced = flag(12)};
}

// Each query covers all the tables, since planning it takes far longer than running it for one.
std::vector<std::optional<Table>> query_tables(const std::string& address,
                                               const std::vector<TableName>& names,
                                               Deadline deadline) {
  pqxx::connection connection{address};
  const std::jthread guard = cut_off_at(deadline, connection.sock());
  pqxx::nontransaction session{connection};
  std::vector<std::string> wanted;
  wanted.reserve(names.size());
  for (const auto& [schema, name] : names) {
    wanted.push_back(fmt::format("({}, {}::name, {}::name, {}::name, {}::name)", wanted.size(),
                                 session.quote(schema), session.quote(to_lower(schema)),
                                 session.quote(name), session.quote(to_lower(name))));
  }
  std::vector<std::optional<Table>> tables(names.size());
  std::vector<std::string> found;
  for (const auto& row :
       query(session, fmt::format(tables_query, fmt::arg("signature", signature()),
                                  fmt::arg("wanted", join(wanted, ", "))))) {
    tables.at(row["place"].as<size_t>()) = Table{.name = row[1].c_str(),
                                                 .takes_copy = row[2].as<bool>(),
                                                 .has_checks = row[3].as<bool>(),
                                                 .signature = row[4].c_str()};
    found.push_back(fmt::format("({}, {}::oid)", row["place"].c_str(), row[0].c_str()));
  }
  if (found.empty()) return tables;
  const std::string listed = join(found, ", ");
  for (const auto& row : query(session, fmt::format(columns_query, fmt::arg("tables", listed))))
    tables.at(row["place"].as<size_t>()).value().columns.push_back(column_of(row));
  for (const auto& row : query(session, fmt::format(dependencies_query, fmt::arg("family", family),
                                                    fmt::arg("tables", listed))))
    tables.at(row["place"].as<size_t>()).value().dependencies = dependencies_of(row);
  return tables;
}

}  // namespace

std::optional<size_t> Table::find(std::string_view field, Names names) const {
  const auto named = [this](std::string_view wanted) {
    return std::ranges::find(columns, cut_name(wanted), &Column::name);
  };
  auto found = named(field);
  if (found == columns.end() && names == Names::snake_case) found = named(to_snake_case(field));
  if (found == columns.end()) found = named(to_lower(field));
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

SinkResult<std::vector<bool>> are_current(Connection& connection,
                                          const std::vector<const Table*>& tables,
                                          Deadline deadline) {
  if (tables.empty()) return {};
  const std::string sql =
      fmt::format("SELECT FROM pg_class c WHERE c.oid = to_regclass($1) AND {} = $2", signature());
  std::vector<Statement> statements{{std::string{without_jit}}};
  for (const Table* table : tables)
    statements.push_back({sql, {{table->name}, {table->signature}}});
  std::vector<bool> current;
  const auto asked = connection.run(
      statements, [&](const QueryResult& answer) { current.push_back(answer.rows() == 1); },
      deadline);
  if (!asked) return std::unexpected(as_outage(asked.error()));
  current.erase(current.begin());
  return current;
}

Statement outgrown_column_query(const Table& table) {
  return {std::string{outgrown_query}, {{table.name}}};
}

SinkResult<Column> describe_type(Connection& connection, Oid type, Deadline deadline) {
  const auto answers =
      connection.run({{std::string{type_query}, {{std::to_string(type)}}}}, deadline);
  if (!answers) return std::unexpected(as_outage(answers.error()));
  const QueryResult& found = answers->front();
  if (found.rows() == 0) return Column{};
  return Column{.kind = kind_of(std::string{found.text(0, 0)}),
                .is_array = found.text(0, 1) == "t"};
}

SinkResult<std::vector<std::optional<Table>>> read_tables(const std::string& connection,
                                                          const std::vector<TableName>& names,
                                                          Deadline deadline) {
  if (names.empty()) return {};
  try {
    return query_tables(connection, names, deadline);
  } catch (const std::exception& error) {
    return std::unexpected(connection_failure(error.what()));
  }
}

}  // namespace penstock::postgres
