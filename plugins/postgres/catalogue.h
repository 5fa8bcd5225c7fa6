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
  date,
  timestamp,
  timestamptz
};

struct Column {
  std::string name;
  std::string quoted_name;
  // As SQL, without domains and lengths. A cast to `varchar(3)` would cut text short, where the
  // assignment that follows refuses it.
  std::string base_type;
  // The column's own type and length, as the catalogue numbers them.
  std::string type_id;
  std::string type_modifier;
  // Of the elements, for an array.
  TypeKind kind = TypeKind::other;
  bool is_array = false;
  bool is_key = false;
  bool is_not_null = false;
  bool has_default = false;
  bool is_generated = false;
  bool is_always_identity = false;
};

struct Table {
  // A name matches exactly, else in lower case.
  [[nodiscard]] std::optional<size_t> find(std::string_view field) const;

  // As SQL.
  std::string name;
  std::vector<Column> columns;
  // Views, rules and row security need INSERT.
  bool takes_copy = true;
  bool has_checks = false;
  // Changes with all of the above.
  std::string signature;
};

// Reads it on a connection of its own. Empty if there is none.
[[nodiscard]] SinkResult<std::optional<Table>> read_table(const std::string& connection,
                                                          const TableName& name, Deadline deadline);

// Gives the table's signature as it is now, or no row.
[[nodiscard]] Statement signature_query(const Table& table);

// What is known of a statement's parameter from its type alone.
[[nodiscard]] SinkResult<Column> describe_type(Connection& connection, Oid type, Deadline deadline);

}  // namespace penstock::postgres
