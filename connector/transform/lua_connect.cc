// `json.from_connect` and `json.decode_payload`, which decode values by their schema from Kafka
// Connect's JSON converter, and `json.mark_undeclared`, for those of which no schema says enough.

#include "base/text.h"
#include "record/typed_values.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

// Where the value that is being decoded stands on the stack.
constexpr int value_argument = 1;

// These leave an error's text in the scratch string, and then return `no_node`.
NodeId invalid_value(Context& context, std::string_view problem) {
  context.scratch = problem;
  return no_node;
}

NodeId bytes_from_base64(Context& context, std::string_view text) {
  const auto bytes = from_base64(text);
  if (!bytes) return invalid_value(context, "the value is not base64");
  return context.document->make(Kind::bytes, context.document->keep(*bytes));
}

NodeId decimal_from_base64(Context& context, LogicalType type, std::string_view text,
                           std::optional<int64_t> scale) {
  if (!scale) return invalid_value(context, "the decimal has no scale");
  const auto bytes = from_base64(text);
  if (!bytes) return invalid_value(context, "the value is not base64");
  const auto node = make_decimal(*context.document, type, *bytes, *scale);
  return node ? *node : invalid_value(context, node.error());
}

NodeId decode_count(lua_State* lua, LogicalType type) {
  Context& context = context_of(lua);
  // Older versions of Debezium send a duration as a float.
  if (type == LogicalType{LogicalType::Id::duration, 6} &&
      (lua_isstring(lua, value_argument) != 0 || to_exact_number(lua, value_argument))) {
    luaL_tolstring(lua, value_argument, nullptr);
    return make_microseconds(*context.document, to_view(lua, -1));
  }
  int is_integer = 0;
  const int64_t count = lua_tointegerx(lua, value_argument, &is_integer);
  if (is_integer == 0) return invalid_value(context, "the value is not an integer");
  return make_from_count(*context.document, type, count, TimeStyle::connect_json);
}

NodeId decode_scaled_record(lua_State* lua, LogicalType type) {
  int has_scale = 0;
  int64_t scale = 0;
  if (lua_istable(lua, value_argument) || is_view(lua, value_argument)) {
    lua_getfield(lua, value_argument, "scale");
    scale = lua_tointegerx(lua, -1, &has_scale);
  }
  if (has_scale == 0 || lua_getfield(lua, value_argument, "value") != LUA_TSTRING)
    return invalid_value(context_of(lua), R"(the value lacks "scale" or "value")");
  return decimal_from_base64(context_of(lua), type, to_view(lua, -1), scale);
}

NodeId check_decoded(lua_State* lua, const SchemaType& found, NodeId node) {
  if (node == no_node) {
    push_text(lua, found.name);
    luaL_error(lua, "cannot decode a field of type %s: %s", lua_tostring(lua, -1),
               context_of(lua).scratch.c_str());
  }
  return node;
}

// Assigning a new node would count as an edit, and remove the white space around the field.
NodeId type_in_place(Document& document, NodeId node, LogicalType type) {
  if (document.is(node, Kind::number) || document.is(node, Kind::string))
    document.set_type(node, type);
  return no_node;
}

// Text that is not JSON stays as it is: it is Debezium's placeholder for a value that was not sent.
NodeId parse_json_text(Document& document, std::string_view text) {
  if (text.size() > max_value_size) return no_node;
  const NodeId node = document.parse(document.keep(text)).value_or(no_node);
  if (document.is(node, Kind::number) || document.is(node, Kind::string) ||
      document.is(node, Kind::null))
    document.set_type(node, {LogicalType::Id::parsed_json});
  return node;
}

// Gives what takes the value's place, or `no_node` if the value stays. The value is `node`, or
// without one it is on the stack. Changes the stack.
NodeId decode_value(lua_State* lua, const ConnectType& type, NodeId node) {
  if (type.known == nullptr) return no_node;
  Context& context = context_of(lua);
  Document& document = *context.document;
  const SchemaType& found = *type.known;
  const bool is_json = found.type.id == LogicalType::Id::json;
  if (found.encoding == TypeEncoding::number || (found.encoding == TypeEncoding::text && !is_json))
    return type_in_place(document, node, found.type);
  if (node != no_node) {
    lua_settop(lua, value_argument - 1);
    push_element(lua, node);
  }
  const bool is_text = lua_type(lua, value_argument) == LUA_TSTRING;
  if (is_json) return is_text ? parse_json_text(document, to_view(lua, value_argument)) : no_node;
  switch (found.encoding) {
    case TypeEncoding::unscaled_bytes: {
      const auto decimal =
          LogicalType::decimal(type.precision.value_or(0), type.scale.value_or(-1));
      // With decimal.format=NUMERIC, the converter writes a number.
      if (!is_text) return type_in_place(document, node, decimal);
      return check_decoded(
          lua, found,
          decimal_from_base64(context, decimal, to_view(lua, value_argument), type.scale));
    }
    case TypeEncoding::scaled_record:
      return check_decoded(lua, found, decode_scaled_record(lua, found.type));
    case TypeEncoding::bytes:
      return check_decoded(lua, found, bytes_from_base64(context, check_view(lua, value_argument)));
    default:
      return check_decoded(lua, found, decode_count(lua, found.type));
  }
}

int json_from_connect(lua_State* lua) {
  check_may_edit(lua);
  // An envelope of another kind may have a schema's name there.
  if (!is_view(lua, 2) && !lua_istable(lua, 2)) return 0;
  Document& document = *context_of(lua).document;
  const Place place{.name = "(schema)"};
  const NodeId schema = is_view(lua, 2) ? check_container(lua, 2) : to_node(lua, 2, place);
  const ConnectType type = connect_type_of(
      document, context_of(lua).has_foreign ? resolve(lua, schema, place, true) : schema);
  const bool is_raw = tag_of(lua, value_argument) == Tag::raw;
  const NodeId node = decode_value(lua, type, is_raw ? to_node(lua, value_argument, {}) : no_node);
  enforce_limits(lua);
  if (node == no_node) return 0;
  if (document.is_container(node) || document.is(node, Kind::boolean)) {
    push_element(lua, node);
  } else {
    push_handle(lua, Tag::raw, node);
  }
  return 1;
}

// Decodes the member at `index`, or what lies below it.
void decode_member(lua_State* lua, NodeId parent, size_t index, const ConnectSchema& schema) {
  using enum ConnectSchema::Shape;
  Document& document = *context_of(lua).document;
  const auto [name, node, spelling] = document.members(parent)[index];
  if (node == no_node || document.is(node, Kind::null)) return;
  const NodeId decoded = decode_value(lua, schema.type, node);
  enforce_limits(lua);
  if (decoded != no_node) {
    return document.is(parent, Kind::array) ? document.replace(parent, index, decoded)
                                            : document.set(parent, name, decoded);
  }
  if (!document.is(node, schema.shape == array ? Kind::array : Kind::object)) return;
  for (const ConnectSchema& part : schema.parts) {
    if (schema.shape == structure) {
      if (const auto field = document.position(node, part.field))
        decode_member(lua, node, *field, part);
      continue;
    }
    for (size_t i = 0; i < document.members(node).size(); ++i) {
      if (schema.shape == array || document.counts(node, i)) decode_member(lua, node, i, part);
    }
  }
}

int json_decode_payload(lua_State* lua) {
  Context& context = context_of(lua);
  Document& document = *context.document;
  const Place place{.name = "(argument)"};
  check_may_edit(lua);
  const NodeId envelope =
      lua_istable(lua, 1) ? resolve(lua, to_node(lua, 1, place), place) : check_editable(lua, 1);
  luaL_argcheck(lua, document.is(envelope, Kind::object), 1, "an object is expected");
  if (const auto payload = document.position(envelope, "payload")) {
    decode_member(lua, envelope, *payload,
                  context.connect_schemas.read(document, document.find(envelope, "schema")));
  }
  push_element(lua, envelope);
  return 1;
}

// An object is JSON or a structure, whose values need no mark.
void mark_undeclared(lua_State* lua, NodeId container, int depth) {
  Document& document = *context_of(lua).document;
  for (size_t i = 0; depth < max_json_depth && i < document.members(container).size(); ++i) {
    const NodeId node = document.members(container)[i].value;
    if (document.is(node, Kind::array)) {
      mark_undeclared(lua, node, depth + 1);
      enforce_limits(lua);
    } else if ((document.is(node, Kind::number) || document.is(node, Kind::string)) &&
               document.type(node) == LogicalType{}) {
      document.set_type(node, {LogicalType::Id::undeclared});
    }
  }
}

int json_mark_undeclared(lua_State* lua) {
  check_may_edit(lua);
  mark_undeclared(lua, check_container(lua, 1), 0);
  enforce_limits(lua);
  return 0;
}

}  // namespace

void open_connect(lua_State* lua) {
  lua_getglobal(lua, "json");
  lua_pushcfunction(lua, json_from_connect);
  lua_setfield(lua, -2, "from_connect");
  lua_pushcfunction(lua, json_decode_payload);
  lua_setfield(lua, -2, "decode_payload");
  lua_pushcfunction(lua, json_mark_undeclared);
  lua_setfield(lua, -2, "mark_undeclared");
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
