#include "parquet/schema.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/yaml_text.h"
#include "record/document.h"

namespace penstock::parquet {
namespace {

// In the order of `Type`.
constexpr auto type_names = std::to_array<std::string_view>(
    {"null", "boolean", "int", "long", "float", "double", "decimal", "date", "time", "timestamp",
     "local_timestamp", "timestamp_ns", "local_timestamp_ns", "uuid", "string", "bytes", "json"});

// The one field name of a map.
constexpr std::string_view any_name = "*";

Result<Column> parse_decimal(std::string_view text, const std::string& path) {
  text = trim(text.substr(std::string_view{"decimal"}.size()));
  const auto numbers = text.starts_with('(') && text.ends_with(')')
                           ? split(text.substr(1, text.size() - 2), ',')
                           : std::vector<std::string_view>{};
  const int64_t precision = numbers.empty() ? 0 : parse_integer(trim(numbers[0])).value_or(0);
  const int64_t scale = numbers.size() == 1   ? 0
                        : numbers.size() == 2 ? parse_integer(trim(numbers[1])).value_or(-1)
                                              : -1;
  if (precision < 1 || precision > most_decimal_digits || scale < 0 || scale > precision) {
    return fail(R"x(write the type of "{}" like decimal(12,2): up to {} digits, and how many of )x"
                R"x(them follow the point. Inside {{ }} or [ ], put it in quotes)x",
                path, most_decimal_digits);
  }
  return Column{.type = Type::decimal,
                .precision = static_cast<uint8_t>(precision),
                .scale = static_cast<uint8_t>(scale)};
}

Result<Column> parse_scalar(std::string_view written, const std::string& path) {
  const std::string text = to_lower(trim(written));
  if (text.starts_with("decimal")) return parse_decimal(text, path);
  const auto* const first = type_names.begin() + 1;
  if (const auto* found = std::ranges::find(first, type_names.end(), text);
      found != type_names.end())
    return Column{.type = static_cast<Type>(found - type_names.begin())};
  return fail(R"("{}" has the unknown type "{}"; the types are {}, [TYPE] and {{FIELD: TYPE}})",
              path, written, join(std::vector<std::string>{first, type_names.end()}, ", "));
}

Result<Column> parse_column(Document& json, NodeId node, const std::string& path, int depth) {
  if (json.is(node, Kind::string)) return parse_scalar(json.text(node), path);
  if (!json.is_container(node) || json.members(node).empty())
    return fail(R"("{}" needs a type, such as string, [string] or {{id: long}})", path);
  if (depth > deepest_nesting)
    return fail(R"("{}" is nested more than {} deep; declare it as json)", path, deepest_nesting);
  const Members members = json.members(node);
  const bool is_list = json.is(node, Kind::array);
  const bool is_map = !is_list && depth > 0 && json.find(node, any_name) != no_node;
  if ((is_list || is_map) && members.size() > 1) {
    return fail(R"("{}" takes one type for all its values, as in {})", path,
                is_list ? "[long]" : R"({"*": long})");
  }
  Column group{.type = is_list ? Type::list : is_map ? Type::map : Type::structure};
  for (const Member member : members) {
    const std::string name{member.name};
    auto child = parse_column(
        json, member.value,
        is_list ? path + "[]" : fmt::format("{}{}{}", path, depth == 0 ? "" : ".", name),
        depth + 1);
    if (!child) return child;
    if (group.type == Type::structure) {
      child->name = name;
      group.add(std::move(*child));
    } else {
      group.children.push_back(std::move(*child));
    }
  }
  return group;
}

std::string name_in_yaml(const std::string& name) {
  if (!name.empty() && std::ranges::all_of(name, is_name_char)) return config::yaml_scalar(name);
  std::string quoted;
  append_json_string(quoted, name);
  return quoted;
}

std::string in_flow_style(const Column& column) {
  return column.type == Type::decimal ? '"' + to_string(column) + '"' : to_string(column);
}

}  // namespace

size_t Column::leaves() const {
  size_t count = type == Type::map ? key_column().leaves() : children.empty() ? 1 : 0;
  for (const Column& child : children) count += child.leaves();
  return count;
}

const Column& Column::key_column() const {
  static const Column text{.type = Type::string, .is_required = true};
  return key.empty() ? text : key.front();
}

size_t Column::search(std::string_view field) const {
  const auto found = positions.find(field);
  return found == positions.end() ? children.size() : found->second;
}

Column& Column::add(Column child) {
  positions.emplace(child.name, children.size());
  return children.emplace_back(std::move(child));
}

std::optional<Column> known_part(const Column& column) {
  if (!column.is_group()) return column.type == Type::null ? std::nullopt : std::optional{column};
  Column known{column.name, column.type};
  for (const Column& child : column.children) {
    if (auto part = known_part(child)) known.add(std::move(*part));
  }
  return known.children.empty() ? std::nullopt : std::optional{std::move(known)};
}

Result<Column> parse_schema(std::string_view json) {
  Document document;
  const NodeId root = document.parse(json).value_or(no_node);
  if (!document.is(root, Kind::object) || document.members(root).empty())
    return fail(R"("schema" takes a type for each field, such as {{id: long, tags: [string]}})");
  auto schema = parse_column(document, root, "", 0);
  if (!schema) return fail(R"(in "schema", {})", schema.error());
  if (schema->leaves() > most_leaves)
    return fail(R"("schema" has more than {} columns; declare a part of it as json)", most_leaves);
  return schema;
}

std::string to_string(const Column& column) {
  switch (column.type) {
    case Type::decimal:
      return fmt::format("decimal({},{})", column.precision, column.scale);
    case Type::list:
      return '[' + in_flow_style(column.children.front()) + ']';
    case Type::map:
      return fmt::format(R"({{"{}": {}}})", any_name, in_flow_style(column.children.front()));
    case Type::structure: {
      std::vector<std::string> fields;
      fields.reserve(column.children.size());
      for (const Column& child : column.children)
        fields.push_back(name_in_yaml(child.name) + ": " + in_flow_style(child));
      return '{' + join(fields, ", ") + '}';
    }
    default:
      return std::string{type_names.at(std::to_underlying(column.type))};
  }
}

std::vector<std::string> to_lines(const Column& structure) {
  std::vector<std::string> lines;
  lines.reserve(structure.children.size());
  for (const Column& child : structure.children) {
    const auto known = known_part(child);
    const std::string name = name_in_yaml(child.name);
    lines.push_back(known ? name + ": " + to_string(*known)
                          : "# " + name + ": no value has shown its type yet");
  }
  return lines;
}

}  // namespace penstock::parquet
