#include "decode/avro_types.h"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

namespace penstock::avro {
namespace {

constexpr auto primitive_names = std::to_array<std::string_view>(
    {"null", "boolean", "int", "long", "float", "double", "bytes", "string"});

bool can_hold(const Type& type, TypeEncoding encoding) {
  switch (encoding) {
    case TypeEncoding::number:
      return type.form == Form::float64;
    case TypeEncoding::text:
      return type.form == Form::string;
    case TypeEncoding::count32:
      return type.form == Form::int32;
    case TypeEncoding::count64:
      return type.form == Form::int64;
    case TypeEncoding::unscaled_bytes:
      return type.form == Form::bytes || type.form == Form::fixed;
    case TypeEncoding::scaled_bytes:
      return type.form == Form::bytes;
    case TypeEncoding::scaled_record:
      return type.form == Form::record;
    case TypeEncoding::uuid_bytes:
      return type.form == Form::fixed && type.size == 16;
    case TypeEncoding::interval_bytes:
      return type.form == Form::fixed && type.size == 12;
    default:
      return false;
  }
}

// Throws std::invalid_argument for a schema that breaks the rules.
class TypeReader {
 public:
  Types read(std::span<const SchemaText> texts) {
    for (const SchemaText& each : texts) {
      json_.clear();
      const auto root = json_.parse(each.text);
      if (!root) throw std::invalid_argument{"it is not JSON: " + root.error()};
      types_.root = read_type(*root, "");
    }
    return std::move(types_);
  }

 private:
  size_t read_type(NodeId node, const std::string& space) {
    if (json_.is(node, Kind::string)) return named(json_.text(node), space, no_node);
    if (json_.is(node, Kind::array)) return read_union(node, space);
    if (node == no_node) throw std::invalid_argument{R"(a "type", "items" or "values" is missing)"};
    if (!json_.is(node, Kind::object))
      throw std::invalid_argument{fmt::format("a type is {}", describe(json_, node))};
    const NodeId inner = json_.find(node, "type");
    if (!json_.is(inner, Kind::string)) return read_type(inner, space);
    const std::string_view word = json_.text(inner);
    if (word == "record" || word == "error") return read_record(node, space);
    if (word == "array" || word == "map") {
      const size_t items = read_type(json_.find(node, word == "map" ? "values" : "items"), space);
      return add({.form = word == "map" ? Form::map : Form::array, .children = {items}}, node);
    }
    if (word == "enum") {
      Type type{.form = Form::enumeration};
      for (const NodeId symbol : list(node, "symbols"))
        type.names.push_back(text(symbol, "symbol"));
      return add_named(std::move(type), node, space);
    }
    if (word != "fixed") return named(word, space, node);
    const auto size = count(node, "size");
    if (!size) throw std::invalid_argument{"a fixed has no size"};
    return add_named({.form = Form::fixed, .size = static_cast<size_t>(*size)}, node, space);
  }

  size_t read_union(NodeId branches, const std::string& space) {
    Type type{.form = Form::choice};
    for (const Member& branch : json_.members(branches)) {
      type.children.push_back(read_type(branch.value, space));
      if (types_.table[type.children.back()].form == Form::choice)
        throw std::invalid_argument{"a union is a branch of a union"};
    }
    return add(std::move(type), no_node);
  }

  size_t read_record(NodeId node, const std::string& space) {
    const std::string name = full_name(node, space);
    // The name is registered first, because the record's fields may refer to it.
    const size_t record = add_named({.form = Form::record}, node, space);
    const std::string own_space = name.contains('.') ? name.substr(0, name.rfind('.')) : "";
    for (const NodeId field : list(node, "fields")) {
      if (!json_.is(field, Kind::object)) throw std::invalid_argument{"a field is not an object"};
      const size_t type = read_type(json_.find(field, "type"), own_space);
      types_.table[record].children.push_back(type);
      types_.table[record].names.push_back(text(json_.find(field, "name"), "field's name"));
      std::string& fallback = types_.table[record].defaults.emplace_back();
      if (const NodeId given = json_.find(field, "default");
          given != no_node && !json_.write(given, fallback))
        fallback.clear();
    }
    return record;
  }

  // `details` is the object that holds the name, if there is one.
  size_t named(std::string_view name, const std::string& space, NodeId details) {
    if (const auto* found = std::ranges::find(primitive_names, name);
        found != primitive_names.end())
      return add({.form = static_cast<Form>(found - primitive_names.begin())}, details);
    for (const auto& each : {fmt::format("{}.{}", space, name), std::string{name}}) {
      if (const auto found = names_.find(each); found != names_.end()) return found->second;
    }
    throw std::invalid_argument{fmt::format(R"(the type "{}" is not defined)", name)};
  }

  size_t add_named(Type type, NodeId details, const std::string& space) {
    const std::string name = type.name = full_name(details, space);
    return names_[name] = add(std::move(type), details);
  }

  size_t add(Type type, NodeId details) {
    if (details != no_node) {
      read_logical_type(type, details);
      type.connect_type = json_.field_text(details, "connect.type");
      type.connect_name = json_.field_text(details, "connect.name");
      const NodeId parameters = json_.find(details, "connect.parameters");
      if (parameters != no_node && !json_.write(parameters, type.connect_parameters))
        type.connect_parameters.clear();
    }
    types_.table.push_back(std::move(type));
    return types_.table.size() - 1;
  }

  // Avro's specification says to ignore a logical type that is unknown or does not fit.
  void read_logical_type(Type& type, NodeId details) {
    const bool is_avros = json_.find(details, "logicalType") != no_node;
    const auto candidates =
        find_schema_types(is_avros ? TypeNameSource::avro : TypeNameSource::connect,
                          json_.field_text(details, is_avros ? "logicalType" : "connect.name"));
    const auto found = std::ranges::find_if(
        candidates, [&](const SchemaType& each) { return can_hold(type, each.encoding); });
    if (found == candidates.end()) return;
    if (found->encoding == TypeEncoding::unscaled_bytes) {
      const NodeId parameters = is_avros ? details : json_.find(details, "connect.parameters");
      const auto scale = count(parameters, "scale");
      // Only Avro's own decimal has a default scale.
      if (!scale && !is_avros) return;
      const auto precision =
          count(parameters, is_avros ? "precision" : "connect.decimal.precision");
      type.scale = scale.value_or(0);
      type.logical = LogicalType::decimal(precision.value_or(0), type.scale);
    } else {
      type.logical = found->type;
    }
    type.encoding = found->encoding;
    type.logical_name = found->name;
  }

  std::string full_name(NodeId node, const std::string& space) {
    const std::string name = text(json_.find(node, "name"), "type's name");
    const NodeId given = json_.find(node, "namespace");
    const std::string_view prefix = json_.is(given, Kind::string) ? json_.text(given) : space;
    return name.contains('.') || prefix.empty() ? name : fmt::format("{}.{}", prefix, name);
  }

  std::string text(NodeId node, const char* what) {
    if (node == no_node) throw std::invalid_argument{fmt::format("a {} is missing", what)};
    if (!json_.is(node, Kind::string))
      throw std::invalid_argument{fmt::format("a {} is {}", what, describe(json_, node))};
    return std::string{json_.text(node)};
  }

  std::optional<int> count(NodeId object, const char* key) {
    const auto number = parse_integer(json_.field_text(object, key));
    if (number < 0 || number > std::numeric_limits<int>::max()) return std::nullopt;
    return static_cast<int>(*number);
  }

  std::vector<NodeId> list(NodeId object, const char* key) {
    const NodeId node = json_.find(object, key);
    if (!json_.is(node, Kind::array))
      throw std::invalid_argument{fmt::format(R"("{}" is not a list)", key)};
    std::vector<NodeId> elements;
    std::ranges::transform(json_.members(node), std::back_inserter(elements), &Member::value);
    return elements;
  }

  Document json_;
  Types types_;
  std::map<std::string, size_t> names_;
};

}  // namespace

std::string_view name_of(Form form) {
  constexpr auto others =
      std::to_array<std::string_view>({"fixed", "enum", "array", "map", "record", "union"});
  const size_t position = std::to_underlying(form);
  return position < primitive_names.size() ? primitive_names.at(position)
                                           : others.at(position - primitive_names.size());
}

Result<Types> read_types(std::span<const SchemaText> texts) {
  try {
    return TypeReader{}.read(texts);
  } catch (const std::invalid_argument& error) {
    return fail("{}", error.what());
  }
}

}  // namespace penstock::avro
