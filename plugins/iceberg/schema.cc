#include "iceberg/schema.h"

#include <array>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace penstock::iceberg {
namespace {

// Version 2 has no type for JSON. A string column with this comment takes any value as JSON text.
constexpr std::string_view json_comment = "JSON";

constexpr auto scalar_names = std::to_array<std::pair<std::string_view, Type>>({
    {"boolean", Type::boolean},
    {"int", Type::int32},
    {"long", Type::int64},
    {"float", Type::float32},
    {"double", Type::float64},
    {"date", Type::date},
    {"time", Type::time},
    {"timestamptz", Type::timestamp},
    {"timestamp", Type::local_timestamp},
    {"uuid", Type::uuid},
    {"string", Type::string},
    {"binary", Type::bytes},
});

// By the id of a field, the names that it has had.
using OldNames = std::multimap<int32_t, std::string>;

void collect_names(const Json& type, OldNames& names) {
  if (!type.is_object()) return;
  for (const char* inner : {"element", "key", "value"}) {
    if (type.contains(inner)) collect_names(type.at(inner), names);
  }
  if (!type.contains("fields")) return;
  for (const Json& field : type.at("fields")) {
    names.emplace(field.at("id"), field.at("name"));
    collect_names(field.at("type"), names);
  }
}

std::optional<Column> read_scalar(const std::string& name) {
  if (const auto* found =
          std::ranges::find(scalar_names, name, [](const auto& each) { return each.first; });
      found != scalar_names.end()) {
    // A time with a zone is stored as UTC there, as Postgres's sink does it.
    if (found->second == Type::local_timestamp)
      return Column{.type = Type::timestamp, .shown_as = Type::local_timestamp};
    return Column{.type = found->second};
  }
  if (name.starts_with("fixed[") && name.ends_with(']')) {
    const int64_t length = parse_integer(trim(name.substr(6, name.size() - 7))).value_or(0);
    if (length > 0 && length <= static_cast<int64_t>(MiB))
      return Column{.type = Type::bytes, .length = static_cast<uint32_t>(length)};
  }
  const auto decimal = parquet::parse_schema(Json{{"field", name}}.dump());
  if (name.starts_with("decimal") && decimal) return decimal->children.front();
  return std::nullopt;
}

Result<Column> read_type(const Json& type, const std::string& path, const OldNames& old, int depth);

Result<Column> read_child(const Json& type, const Json& id, const Json& is_required,
                          const std::string& path, const OldNames& old, int depth) {
  auto child = read_type(type, path, old, depth + 1);
  if (!child) return child;
  child->id = id;
  child->is_required = is_required;
  return child;
}

Result<Column> read_structure(const Json& type, const std::string& path, const OldNames& old,
                              int depth) {
  Column structure{.type = Type::structure};
  for (const Json& field : type.at("fields")) {
    const std::string name = field.at("name");
    auto child = read_child(field.at("type"), field.at("id"), field.at("required"),
                            fmt::format("{}{}{}", path, depth == 0 ? "" : ".", name), old, depth);
    if (!child) return child;
    child->name = name;
    if (child->type == Type::string && field.contains("doc") && field.at("doc") == json_comment) {
      child->type = Type::json;
      child->shown_as = Type::string;
    }
    structure.add(std::move(*child));
  }
  if (structure.children.empty())
    return fail(R"(has no column{})", depth == 0 ? "" : " in the struct \"" + path + '"');
  for (size_t i = 0; i < structure.children.size(); ++i) {
    const auto [first, end] = old.equal_range(structure.children[i].id);
    for (const auto& [id, name] : std::ranges::subrange{first, end})
      structure.positions.emplace(name, i);
  }
  return structure;
}

Result<Column> read_type(const Json& type, const std::string& path, const OldNames& old,
                         int depth) {
  if (depth > deepest_column) return fail("has columns more than {} deep", deepest_column);
  const std::string name = type.is_object() ? type.at("type") : type;
  if (name == "struct") return read_structure(type, path, old, depth);
  if (name != "list" && name != "map") {
    if (auto scalar = read_scalar(name)) return std::move(*scalar);
    return fail(R"(has the column "{}" of the unknown type {})", path, name);
  }
  const std::string part = name == "list" ? "element" : "value";
  auto child = read_child(type.at(part), type.at(part + "-id"), type.at(part + "-required"), path,
                          old, depth);
  if (!child) return child;
  Column group{.type = name == "list" ? Type::list : Type::map, .children = {std::move(*child)}};
  if (group.type == Type::list) return group;
  auto key = read_child(type.at("key"), type.at("key-id"), true, path, old, depth);
  if (!key) return key;
  group.key = {std::move(*key)};
  return group;
}

// The elements of a list cannot have a comment, so a list or a map of JSON is JSON as a whole.
bool is_json(const Column& column) {
  return column.type == Type::json || ((column.type == Type::list || column.type == Type::map) &&
                                       is_json(column.children.front()));
}

// `type` is null for a column that is new.
Json write_type(Json type, const Column& column, int32_t& last_id) {
  if (!column.is_group() || is_json(column)) return is_json(column) ? "string" : type_name(column);
  if (column.type == Type::structure) {
    if (type.is_null()) type = empty_schema();
    Json& fields = type.at("fields");
    for (size_t i = 0; i < column.children.size(); ++i) {
      const Column& child = column.children[i];
      if (child.id == 0) {
        fields.push_back({{"id", ++last_id}, {"name", child.name}, {"required", false}});
        if (is_json(child)) fields.back()["doc"] = json_comment;
      }
      fields.at(i)["type"] = write_type(fields.at(i)["type"], child, last_id);
    }
    return type;
  }
  const std::string part = column.type == Type::list ? "element" : "value";
  if (type.is_null()) {
    type["type"] = type_name(column);
    if (column.type == Type::map) type.update({{"key-id", ++last_id}, {"key", "string"}});
    type.update({{part + "-id", ++last_id}, {part + "-required", false}});
  }
  type[part] = write_type(type[part], column.children.front(), last_id);
  return type;
}

// Engines find a column by its whole name with dots, most of them ignoring case. Inside a list or a
// map, that name has `element`, `key` or `value` in it.
class NameCheck {
 public:
  explicit NameCheck(std::span<const std::string> reserved) {
    for (const std::string& name : reserved) owners_[to_lower(name)] = nullptr;
  }

  // The old columns go first, since they may clash among themselves.
  RecordResult<> add(const Column& group, bool are_new, const std::string& prefix, int depth) {
    for (const std::vector<Column>* children : {&group.children, &group.key}) {
      for (const Column& child : *children) {
        if (child.id == 0 && !are_new) continue;
        const bool is_field = group.type == Type::structure;
        const std::string name = is_field                   ? child.name
                                 : group.type == Type::list ? "element"
                                 : children == &group.key   ? "key"
                                                            : "value";
        const std::string path = prefix + name;
        if (depth >= deepest_column)
          return refusal(path, fmt::format("would lie more than {} deep", deepest_column));
        if (name.empty() && child.id == 0) return refusal(path, "has no name");
        const bool is_free = take(path, child);
        if (!is_free && child.id == 0)
          return refusal(path, "has a name that engines cannot tell from another column's");
        if (auto added = add(child, are_new, path + '.', depth + 1); !added) return added;
      }
    }
    return {};
  }

 private:
  bool take(const std::string& name, const Column& column) {
    return owners_.try_emplace(to_lower(name), &column).first->second == &column;
  }

  static std::unexpected<RecordError> refusal(const std::string& path, const std::string& why) {
    return refuse(
        "invalid_field_name",
        fmt::format(
            R"(field "{}" cannot become a column, since it {}; rename or remove it in a step)",
            printable(path, 200), why));
  }

  std::map<std::string, const Column*> owners_;
};

}  // namespace

Result<Column> read_schema(const Json& schema, const Json& earlier) {
  OldNames old;
  for (const Json& each : earlier) collect_names(each, old);
  auto columns = read_structure(schema, "", old, 0);
  if (columns && columns->leaves() > parquet::most_leaves)
    return fail("has more than {} columns", parquet::most_leaves);
  return columns;
}

Json write_schema(Json schema, const Column& columns, int32_t& last_id) {
  return write_type(std::move(schema), columns, last_id);
}

Json empty_schema() { return {{"type", "struct"}, {"fields", Json::array()}}; }

std::optional<Column> promoted(const Column& column) {
  Column wider = column;
  if (column.type == Type::int32) wider.type = Type::int64;
  if (column.type == Type::float32) wider.type = Type::float64;
  if (column.type == Type::decimal) wider.precision = parquet::most_decimal_digits;
  return wider == column ? std::nullopt : std::optional{std::move(wider)};
}

std::string type_name(const Column& column) {
  const Type type = column.shown_as.value_or(column.type);
  if (column.is_group()) return type == Type::list ? "list" : type == Type::map ? "map" : "struct";
  if (column.length > 0) return fmt::format("fixed[{}]", column.length);
  if (type == Type::decimal) return fmt::format("decimal({}, {})", column.precision, column.scale);
  const auto* found =
      std::ranges::find(scalar_names, type, [](const auto& each) { return each.second; });
  // Version 2 has no nanoseconds, and only text keeps them.
  return std::string{found == scalar_names.end() ? "string" : found->first};
}

RecordResult<> check_new_columns(const Column& columns, std::span<const std::string> reserved) {
  if (columns.leaves() > parquet::most_leaves) {
    return refuse("too_many_columns",
                  fmt::format(R"(its fields would take the table past {} columns; under "schema", )"
                              R"(declare objects whose keys vary as json or as {{"*": TYPE}})",
                              parquet::most_leaves));
  }
  NameCheck check{reserved};
  if (auto old = check.add(columns, false, "", 0); !old) return old;
  return check.add(columns, true, "", 0);
}

}  // namespace penstock::iceberg
