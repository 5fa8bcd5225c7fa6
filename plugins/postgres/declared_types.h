#pragma once

#include <map>
#include <optional>
#include <string>

#include "postgres/target.h"

namespace penstock::postgres {

// As SQL. Empty for a type that says no more than the value's JSON does.
[[nodiscard]] std::string sql_type_of(LogicalType type);

// The column types that change events' schemas ask for. It keeps the last schema that it has read.
class DeclaredTypes {
 public:
  explicit DeclaredTypes(const Target& target) : target_(target) {}

  // As SQL. Empty if the item has no schema, the schema lacks the field, or a step has computed
  // the field's value.
  [[nodiscard]] std::string find(const Item& item, std::string_view field, const Cell& value);

 private:
  void read(std::string_view schema, std::string_view connector);

  const Target& target_;
  std::string schema_;
  // By the fields' names in snake case too, since a step may have renamed them so.
  std::map<std::string, std::string, std::less<>> types_;
};

}  // namespace penstock::postgres
