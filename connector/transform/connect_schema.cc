#include "transform/connect_schema.h"

#include <algorithm>

#include "base/units.h"

namespace penstock {
namespace {

NodeId field_of(Document& document, NodeId object, std::string_view name) {
  return document.is(object, Kind::object) ? document.find(object, name) : no_node;
}

ConnectSchema read_schema(Document& document, NodeId node) {
  using enum ConnectSchema::Shape;
  ConnectSchema schema{.type = connect_type_of(document, node)};
  const auto add_part = [&](NodeId of, std::string_view field) {
    ConnectSchema part = read_schema(document, of);
    part.field = field;
    if (part.type.known != nullptr || !part.parts.empty()) schema.parts.push_back(std::move(part));
  };
  const std::string_view type = document.field_text(node, "type");
  if (type == "array" || type == "map") {
    schema.shape = type == "array" ? array : map;
    add_part(document.find(node, type == "array" ? "items" : "values"), "");
  } else if (const NodeId fields = field_of(document, node, "fields");
             type == "struct" && document.is(fields, Kind::array)) {
    schema.shape = structure;
    for (const Member field : document.members(fields)) {
      if (const NodeId name = field_of(document, field.value, "field");
          document.is(name, Kind::string))
        add_part(field.value, document.text(name));
    }
  }
  return schema;
}

}  // namespace

ConnectType connect_type_of(Document& document, NodeId schema) {
  auto found = find_schema_types(TypeNameSource::connect, document.field_text(schema, "name"));
  if (found.empty())
    found =
        find_schema_types(TypeNameSource::connect_primitive, document.field_text(schema, "type"));
  if (found.empty()) return {};
  // The parameters are strings of digits.
  const auto parameter = [&](std::string_view name) {
    return parse_integer(document.field_text(document.find(schema, "parameters"), name));
  };
  return {&found.front(), parameter("scale"), parameter("connect.decimal.precision")};
}

const ConnectSchema& ConnectSchemas::read(Document& document, NodeId schema) {
  constexpr size_t most_schemas = 256;
  constexpr size_t most_bytes = MiB;
  const auto text = schema == no_node ? std::nullopt : document.verbatim(schema);
  if (!text || text->size() > most_bytes / 4) return unremembered_ = read_schema(document, schema);
  const auto found =
      std::ranges::find_if(known_, [&](const auto& each) { return each.first == *text; });
  if (found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
  } else {
    known_.emplace_front(*text, read_schema(document, schema));
    known_bytes_ += text->size();
  }
  for (; known_.size() > most_schemas || known_bytes_ > most_bytes; known_.pop_back())
    known_bytes_ -= known_.back().first.size();
  return known_.front().second;
}

}  // namespace penstock
