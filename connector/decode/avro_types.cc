#include "decode/avro_types.h"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

namespace penstock::avro {
namespace {

constexpr auto primitive_names = std::to_array<std::string_view>(
    {"null", "boolean", "int", "long", "float", "double", "bytes", "string"});

struct Logical {
  std::string_view name;
  Form form;
  Meaning meaning;
  int digits = 0;
};

// Avro's own, and then those that Debezium gives as `connect.name`.
constexpr auto logical_types = std::to_array<Logical>(
    {{"decimal", Form::bytes, Meaning::decimal},
     {"decimal", Form::fixed, Meaning::decimal},
     {"big-decimal", Form::bytes, Meaning::big_decimal},
     {"uuid", Form::fixed, Meaning::uuid},
     {"duration", Form::fixed, Meaning::duration},
     {"date", Form::int32, Meaning::date},
     {"time-millis", Form::int32, Meaning::time_of_day, 3},
     {"time-micros", Form::int64, Meaning::time_of_day, 6},
     {"timestamp-millis", Form::int64, Meaning::instant, 3},
     {"timestamp-micros", Form::int64, Meaning::instant, 6},
     {"timestamp-nanos", Form::int64, Meaning::instant, 9},
     {"local-timestamp-millis", Form::int64, Meaning::local_time, 3},
     {"local-timestamp-micros", Form::int64, Meaning::local_time, 6},
     {"local-timestamp-nanos", Form::int64, Meaning::local_time, 9},
     {"io.debezium.time.Date", Form::int32, Meaning::date},
     {"io.debezium.time.Time", Form::int32, Meaning::time_of_day, 3},
     {"io.debezium.time.MicroTime", Form::int64, Meaning::time_of_day, 6},
     {"io.debezium.time.NanoTime", Form::int64, Meaning::time_of_day, 9},
     {"io.debezium.time.Timestamp", Form::int64, Meaning::local_time, 3},
     {"io.debezium.time.MicroTimestamp", Form::int64, Meaning::local_time, 6},
     {"io.debezium.time.NanoTimestamp", Form::int64, Meaning::local_time, 9},
     {"io.debezium.data.VariableScaleDecimal", Form::record, Meaning::scaled_decimal}});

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
      return names_[full_name(node, space)] = add(std::move(type), node);
    }
    if (word != "fixed") return named(word, space, node);
    const auto size = count(node, "size");
    if (!size) throw std::invalid_argument{"a fixed has no size"};
    return names_[full_name(node, space)] =
               add({.form = Form::fixed, .size = static_cast<size_t>(*size)}, node);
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
    // Named first, since its fields may refer to it.
    const size_t record = names_[name] = add({.form = Form::record}, node);
    const std::string own_space = name.contains('.') ? name.substr(0, name.rfind('.')) : "";
    for (const NodeId field : list(node, "fields")) {
      if (!json_.is(field, Kind::object)) throw std::invalid_argument{"a field is not an object"};
      const size_t type = read_type(json_.find(field, "type"), own_space);
      types_.table[record].children.push_back(type);
      types_.table[record].names.push_back(text(json_.find(field, "name"), "field's name"));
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

  size_t add(Type type, NodeId details) {
    if (details != no_node) give_meaning(type, details);
    types_.table.push_back(std::move(type));
    return types_.table.size() - 1;
  }

  // By Avro's rules, a logical type that is unknown or does not fit is passed over.
  void give_meaning(Type& type, NodeId details) {
    NodeId name = json_.find(details, "logicalType");
    if (name == no_node) name = json_.find(details, "connect.name");
    if (!json_.is(name, Kind::string)) return;
    const auto* found = std::ranges::find_if(logical_types, [&](const Logical& each) {
      return each.name == json_.text(name) && each.form == type.form;
    });
    if (found == logical_types.end() || (found->meaning == Meaning::uuid && type.size != 16) ||
        (found->meaning == Meaning::duration && type.size != 12))
      return;
    type.meaning = found->meaning;
    type.digits =
        type.meaning == Meaning::decimal ? count(details, "scale").value_or(0) : found->digits;
  }

  std::string full_name(NodeId node, const std::string& space) {
    const std::string name = text(json_.find(node, "name"), "type's name");
    const NodeId given = json_.find(node, "namespace");
    const std::string_view prefix = json_.is(given, Kind::string) ? json_.text(given) : space;
    return name.contains('.') || prefix.empty() ? name : fmt::format("{}.{}", prefix, name);
  }

  std::string text(NodeId node, const char* what) {
    if (!json_.is(node, Kind::string))
      throw std::invalid_argument{fmt::format("a {} is {}", what, describe(json_, node))};
    return std::string{json_.text(node)};
  }

  std::optional<int> count(NodeId object, const char* key) {
    const NodeId node = json_.find(object, key);
    const auto number = node == no_node ? std::nullopt : parse_integer(json_.text(node));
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

Result<Types> read_types(std::span<const SchemaText> texts) {
  try {
    return TypeReader{}.read(texts);
  } catch (const std::invalid_argument& error) {
    return fail("{}", error.what());
  }
}

}  // namespace penstock::avro
