#include <algorithm>
#include <array>

#include "base/json_text.h"
#include "base/units.h"
#include "decode/avro_types.h"

namespace penstock::avro {
namespace {

// Connect makes an optional type a union with null.
const Type& without_null(const Types& types, size_t position) {
  const Type& type = types.table[position];
  if (type.form != Form::choice || type.children.size() != 2) return type;
  const Type& first = types.table[type.children.front()];
  return first.form == Form::null ? types.table[type.children.back()] : first;
}

// A column's own fields are left out, since a record may contain itself.
JsonFields describe(const Types& types, const Type& type, bool with_items) {
  // In the order of `Form`.
  constexpr auto names = std::to_array<std::string_view>(
      {"string", "boolean", "int32", "int64", "float", "double", "bytes", "string", "bytes",
       "string", "array", "map", "struct", "struct"});
  const std::string_view form = names.at(std::to_underlying(type.form));
  JsonFields fields{{"type", json_string(type.connect_type.empty() ? form : type.connect_type)}};
  if (!type.connect_name.empty()) fields.emplace_back("name", json_string(type.connect_name));
  if (!type.connect_parameters.empty()) fields.emplace_back("parameters", type.connect_parameters);
  if (type.form == Form::array && with_items) {
    const Type& items = without_null(types, type.children.front());
    fields.emplace_back("items", join_json_object(describe(types, items, false)));
  }
  return fields;
}

}  // namespace

std::string row_schema_of(const Types& types) {
  const Type& event = types.table[types.root];
  const auto after = std::ranges::find(event.names, "after");
  if (event.form != Form::record || after == event.names.end()) return "";
  const Type& row =
      without_null(types, event.children.at(static_cast<size_t>(after - event.names.begin())));
  if (row.form != Form::record) return "";
  std::vector<std::string> columns;
  size_t size = 0;
  // Many columns can share one named type with long parameters.
  for (size_t i = 0; i < row.names.size() && size < MiB; ++i) {
    JsonFields fields = describe(types, without_null(types, row.children[i]), true);
    fields.emplace_back("field", json_string(row.names[i]));
    size += columns.emplace_back(join_json_object(fields)).size();
  }
  return join_json_object({{"fields", join_json_array(columns)}});
}

}  // namespace penstock::avro
