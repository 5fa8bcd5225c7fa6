#include "postgres/column_mapping.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/json_text.h"
#include "base/text.h"
#include "postgres/target.h"
#include "record/document.h"
#include "record/path.h"

namespace penstock::postgres {
namespace {

struct Fields {
  // `path` is the object's, and `prefix` its names in snake case, each followed by `_`.
  void add(Document& document, NodeId object, const std::string& path, const std::string& prefix,
           int depth) {
    constexpr int deepest = 4;
    constexpr size_t most_fields = 10'000;
    for (const Member field : document.members(object)) {
      if (top.size() + by_whole_name.size() >= most_fields) return;
      const std::string name = to_snake_case(field.name);
      const bool is_simple = std::ranges::all_of(field.name, is_name_char) &&
                             Path::parse(fmt::format("value.{}", field.name));
      const std::string own = is_simple ? fmt::format("{}.{}", path, field.name)
                                        : fmt::format("{}[{}]", path, json_string(field.name));
      if (depth == 0) {
        top.emplace(field.name);
        if (document.is(field.value, Kind::array) && !document.members(field.value).empty() &&
            document.is(document.members(field.value).front().value, Kind::object))
          arrays.emplace(field.name);
      } else {
        by_whole_name[prefix + name].insert(own);
        by_last_name[name].insert(own);
      }
      if (depth < deepest && document.is(field.value, Kind::object))
        add(document, field.value, own, prefix + name + '_', depth + 1);
    }
  }

  // Empty unless just one nested field fits. An `id` inside an object is that object's own.
  [[nodiscard]] std::string path_for(const std::string& column) const {
    auto found = by_whole_name.find(column);
    if (found != by_whole_name.end()) return *found->second.begin();
    found = by_last_name.find(column);
    return column != "id" && found != by_last_name.end() && found->second.size() == 1
               ? *found->second.begin()
               : "";
  }

  std::set<std::string> top;
  std::set<std::string> arrays;
  // The paths of nested fields, by `customer_name` and by `name`.
  std::map<std::string, std::set<std::string>> by_whole_name;
  std::map<std::string, std::set<std::string>> by_last_name;
};

}  // namespace

ColumnMapping ColumnMapping::of(const SampleGuesses& guesses) {
  Fields fields;
  Document document;
  for (const std::string& value : guesses.values) {
    document.clear();
    const NodeId object = document.parse(value).value_or(no_node);
    if (document.is(object, Kind::object)) fields.add(document, object, "value", "", 0);
  }
  ColumnMapping mapping{.arrays = fields.arrays};
  if (guesses.columns.empty()) {
    std::set<std::string> renamed;
    for (const std::string& field : fields.top) renamed.insert(to_snake_case(field));
    mapping.needs_snake_case = renamed != fields.top && renamed.size() == fields.top.size();
  }
  for (const ExistingColumn& column : guesses.columns) {
    const auto is_filled_as = [&](auto spell) {
      return std::ranges::any_of(fields.top, [&](const std::string& field) {
        return cut_name(spell(field)) == column.name;
      });
    };
    if (is_filled_as(std::identity{}) || is_filled_as(to_lower)) continue;
    if (is_filled_as(to_snake_case)) {
      mapping.needs_snake_case = true;
    } else if (std::string path = fields.path_for(to_snake_case(column.name)); !path.empty()) {
      mapping.nested.emplace_back(column.name, std::move(path));
    } else {
      mapping.unfilled.push_back(column);
    }
  }
  return mapping;
}

}  // namespace penstock::postgres
