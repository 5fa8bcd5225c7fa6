#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/failure.h"

namespace penstock::postgres {

// The types whose input needs care. The server reads the rest from their text.
enum class TypeKind : uint8_t {
  other,
  text,
  integer,
  uuid,
  json,
  bytea,
  numeric,
  bit,
  varbit,
  hstore,
  // Postgres's own geometric types.
  shape,
  // PostGIS's.
  geometry,
  sparsevec,
  interval,
  timetz,
  time,
  date,
  timestamp,
  timestamptz
};

struct Column {
  std::string name;
  std::string quoted_name;
  // The type as SQL, without domains and lengths. A cast to `varchar(3)` would silently truncate a
  // long text, but the assignment to the column refuses it.
  std::string base_type;
  // The column's own type and length, as the catalogue numbers them.
  std::string type_id;
  std::string type_modifier;
  // For an array, the kind of its elements.
  TypeKind kind = TypeKind::other;
  bool is_array = false;
  bool is_key = false;
  bool is_not_null = false;
  bool has_default = false;
  bool is_generated = false;
  bool is_always_identity = false;
  // Whether a foreign key refers to the column.
  bool is_referenced = false;
};

// The ways in which writing one row of a table, or of its partitions, can affect other rows.
struct Dependencies {
  // Triggers, and what else may read or write anything: views, rules, row security, foreign
  // tables, and functions in checks and defaults.
  bool runs_code_on_insert = false;
  bool runs_code_on_update = false;
  bool runs_code_on_delete = false;
  // A foreign key to the table itself, or a deferrable unique constraint. Both are checked after
  // the statement, so a row that would fail alone can pass together with other rows.
  bool checks_after_statement = false;
  // A second unique index or an exclusion constraint, or a collation that equates unequal texts.
  bool has_other_conflicts = false;
  bool has_foreign_key = false;
  bool is_referenced = false;
  bool has_deferred_constraint = false;
  // By partitioning or inheritance.
  bool is_parent = false;
  bool is_child = false;
};

struct Table {
  // A name matches exactly, else as `names` says, else in lower case. A long one is cut short.
  [[nodiscard]] std::optional<size_t> find(std::string_view field, Names names) const;

  // As SQL.
  std::string name;
  std::vector<Column> columns;
  // Views, rules and row security need INSERT.
  bool takes_copy = true;
  bool has_checks = false;
  Dependencies dependencies;
  // A hash of the table's definition, which changes when any field above does.
  std::string signature;
};

// Reads all the tables on one new connection. An entry is empty if there is no such table.
[[nodiscard]] SinkResult<std::vector<std::optional<Table>>> read_tables(
    const std::string& connection, const std::vector<TableName>& names, Deadline deadline);

// For each table, whether it is still as it was read. Takes one round trip.
[[nodiscard]] SinkResult<std::vector<bool>> are_current(Connection& connection,
                                                        const std::vector<const Table*>& tables,
                                                        Deadline deadline);

// Gives the name of a column whose sequence has outgrown the column's type, or no row.
[[nodiscard]] Statement outgrown_column_query(const Table& table);

// What is known of a statement's parameter from its type alone.
[[nodiscard]] SinkResult<Column> describe_type(Connection& connection, Oid type, Deadline deadline);

}  // namespace penstock::postgres
