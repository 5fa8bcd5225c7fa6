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

constexpr std::string_view signature = R"(
md5(concat_ws(' ', c.oid, c.relchecks, c.relhasrules, c.relrowsecurity,
  (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
  (SELECT array_agg(indexrelid ORDER BY indexrelid) FROM pg_index WHERE indrelid = c.oid),
  (SELECT array_agg((attname, atttypid, atttypmod, attnotnull, atthasdef, attidentity, attgenerated)
                    ORDER BY attnum)
   FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0))))";

constexpr std::string_view table_query = R"(
SELECT c.oid, format('%I.%I', n.nspname, c.relname),
       c.relkind <> 'v' AND NOT c.relhasrules AND NOT c.relrowsecurity, c.relchecks > 0,
       {signature}
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'f') AND c.relname IN ({table}, {lower_table})
  AND CASE WHEN {schema} = '' THEN pg_table_is_visible(c.oid)
           ELSE n.nspname IN ({schema}, {lower_schema}) END
ORDER BY n.nspname = {schema} DESC, c.relname = {table} DESC
LIMIT 1)";

// `chain` follows each column's type down through domains and one array.
constexpr std::string_view columns_query = R"(
WITH RECURSIVE chain AS (
  SELECT attnum, atttypid AS type, false AS in_array, 0 AS depth
  FROM pg_attribute WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
         in_array OR t.typtype <> 'd', depth + 1
  FROM chain JOIN pg_type t ON t.oid = chain.type
  WHERE t.typtype = 'd' OR (t.typelem <> 0 AND t.typlen = -1 AND NOT in_array)
), types AS (
  SELECT attnum, bool_or(in_array) AS is_array,
         (array_agg(type ORDER BY depth DESC) FILTER (WHERE NOT in_array))[1] AS base,
         (array_agg(t.typname ORDER BY depth DESC))[1] AS innermost,
         bool_or(t.typnotnull AND NOT in_array) AS not_null,
         bool_or(t.typdefaultbin IS NOT NULL AND NOT in_array) AS has_default
  FROM chain JOIN pg_type t ON t.oid = chain.type GROUP BY attnum
)
SELECT a.attname, quote_ident(a.attname), format_type(base, -1), innermost, is_array,
       EXISTS (SELECT FROM pg_constraint
               WHERE conrelid = a.attrelid AND contype = 'p' AND a.attnum = ANY (conkey)),
       a.attnotnull OR not_null,
       a.atthasdef OR a.attidentity <> '' OR has_default OR c.relkind = 'v',
       a.attgenerated <> '', a.attidentity = 'a', a.atttypid, a.atttypmod
FROM pg_attribute a JOIN types USING (attnum) JOIN pg_class c ON c.oid = a.attrelid
WHERE a.attrelid = {oid} ORDER BY a.attnum)";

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
      {"bytea", TypeKind::bytea},         {"date", TypeKind::date},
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

std::optional<Table> query_table(const std::string& address, const TableName& wanted,
                                 Deadline deadline) {
  pqxx::connection connection{address};
  const std::jthread guard = cut_off_at(deadline, connection.sock());
  pqxx::nontransaction session{connection};
  const auto& [schema, name] = wanted;
  const pqxx::result found = session.exec(fmt::format(
      table_query, fmt::arg("signature", signature), fmt::arg("table", session.quote(name)),
      fmt::arg("lower_table", session.quote(to_lower(name))),
      fmt::arg("schema", session.quote(schema)),
      fmt::arg("lower_schema", session.quote(to_lower(schema)))));
  if (found.empty()) return std::nullopt;
  Table table{.name = found[0][1].c_str(),
              .takes_copy = found[0][2].as<bool>(),
              .has_checks = found[0][3].as<bool>(),
              .signature = found[0][4].c_str()};
  for (const auto& row :
       session.exec(fmt::format(columns_query, fmt::arg("oid", found[0][0].c_str())))) {
    table.columns.push_back({.name = row[0].c_str(),
                             .quoted_name = row[1].c_str(),
                             .base_type = row[2].c_str(),
                             .type_id = row[10].c_str(),
                             .type_modifier = row[11].c_str(),
                             .kind = kind_of(row[3].c_str()),
                             .is_array = row[4].as<bool>(),
                             .is_key = row[5].as<bool>(),
                             .is_not_null = row[6].as<bool>(),
                             .has_default = row[7].as<bool>(),
                             .is_generated = row[8].as<bool>(),
                             .is_always_identity = row[9].as<bool>()});
  }
  return table;
}

}  // namespace

std::optional<size_t> Table::find(std::string_view field) const {
  auto found = std::ranges::find(columns, field, &Column::name);
  if (found == columns.end()) found = std::ranges::find(columns, to_lower(field), &Column::name);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

Statement signature_query(const Table& table) {
  return {fmt::format("SELECT {} FROM pg_class c WHERE c.oid = to_regclass($1)", signature),
          {{table.name}}};
}

SinkResult<Column> describe_type(Connection& connection, Oid type, Deadline deadline) {
  const auto answers =
      connection.run({{std::string{type_query}, {{std::to_string(type)}}}}, deadline);
  if (!answers) return std::unexpected(as_outage(answers.error()));
  const Answer& found = answers->front();
  if (found.rows() == 0) return Column{};
  return Column{.kind = kind_of(std::string{found.text(0, 0)}),
                .is_array = found.text(0, 1) == "t"};
}

SinkResult<std::optional<Table>> read_table(const std::string& connection, const TableName& name,
                                            Deadline deadline) {
  try {
    return query_table(connection, name, deadline);
  } catch (const std::exception& error) {
    return std::unexpected(connection_failure(error.what()));
  }
}

}  // namespace penstock::postgres
