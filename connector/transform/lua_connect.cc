// `json.from_connect`, which decodes one value by its schema from Kafka Connect's JSON converter,
// and `json.mark_undeclared`, for the values of which no schema says enough.

#include "base/text.h"
#include "record/schema_types.h"
#include "record/typed_values.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

// Places on the stack.
constexpr int value_argument = 1;
constexpr int schema_argument = 2;

const SchemaType* type_named_by(lua_State* lua, const char* key, TypeNameSource source) {
  const bool has_name = lua_getfield(lua, schema_argument, key) == LUA_TSTRING;
  const auto found = find_schema_types(source, has_name ? to_view(lua, -1) : "");
  lua_pop(lua, 1);
  return found.empty() ? nullptr : &found.front();
}

// The schema's parameters are strings of digits.
std::optional<int64_t> integer_field(lua_State* lua, int table, const char* key) {
  if (!lua_istable(lua, table) && !is_view(lua, table)) return std::nullopt;
  lua_getfield(lua, table, key);
  int is_integer = 0;
  const int64_t number = lua_tointegerx(lua, -1, &is_integer);
  lua_pop(lua, 1);
  return is_integer != 0 ? std::optional{number} : std::nullopt;
}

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
  const auto scale = integer_field(lua, value_argument, "scale");
  if (!scale || lua_getfield(lua, value_argument, "value") != LUA_TSTRING)
    return invalid_value(context_of(lua), R"(the value lacks "scale" or "value")");
  return decimal_from_base64(context_of(lua), type, to_view(lua, -1), scale);
}

int return_decoded(lua_State* lua, const SchemaType& found, NodeId node) {
  enforce_limits(lua);
  if (node == no_node) {
    push_text(lua, found.name);
    return luaL_error(lua, "cannot decode a field of type %s: %s", lua_tostring(lua, -1),
                      context_of(lua).scratch.c_str());
  }
  push_handle(lua, Tag::raw, node);
  return 1;
}

// Assigning a new node would count as an edit, and remove the white space around the field.
int type_in_place(lua_State* lua, NodeId node, LogicalType type) {
  Document& document = *context_of(lua).document;
  if (document.is(node, Kind::number) || document.is(node, Kind::string))
    document.set_type(node, type);
  enforce_limits(lua);
  return 0;
}

int return_decimal(lua_State* lua, const SchemaType& found, NodeId node) {
  lua_getfield(lua, schema_argument, "parameters");
  const auto scale = integer_field(lua, -1, "scale");
  const auto precision = integer_field(lua, -1, "connect.decimal.precision");
  const auto type = LogicalType::decimal(precision.value_or(0), scale.value_or(-1));
  // With decimal.format=NUMERIC, the converter writes a number.
  if (lua_type(lua, value_argument) != LUA_TSTRING) return type_in_place(lua, node, type);
  return return_decoded(
      lua, found, decimal_from_base64(context_of(lua), type, to_view(lua, value_argument), scale));
}

// Text that is not JSON stays as it is: it is Debezium's placeholder for a value that was not sent.
int return_parsed_json(lua_State* lua) {
  if (lua_type(lua, value_argument) != LUA_TSTRING) return 0;
  Document& document = *context_of(lua).document;
  const std::string_view text = to_view(lua, value_argument);
  if (text.size() > max_value_size) return 0;
  const NodeId node = document.parse(document.keep(text)).value_or(no_node);
  enforce_limits(lua);
  if (document.is(node, Kind::number) || document.is(node, Kind::string) ||
      document.is(node, Kind::null)) {
    push_handle(lua, Tag::raw, document.set_type(node, {LogicalType::Id::parsed_json}));
  } else {
    push_element(lua, node);
  }
  return 1;
}

int json_from_connect(lua_State* lua) {
  check_may_edit(lua);
  lua_settop(lua, schema_argument);
  const SchemaType* found = type_named_by(lua, "name", TypeNameSource::connect);
  if (found == nullptr) found = type_named_by(lua, "type", TypeNameSource::connect_primitive);
  if (found == nullptr) return 0;

  const bool is_raw = tag_of(lua, value_argument) == Tag::raw;
  const NodeId node = is_raw ? to_node(lua, value_argument, {}) : no_node;
  const bool is_json = found->type.id == LogicalType::Id::json;
  if (found->encoding == TypeEncoding::number ||
      (found->encoding == TypeEncoding::text && !is_json))
    return type_in_place(lua, node, found->type);
  if (is_raw) {
    push_element(lua, node);
    lua_replace(lua, value_argument);
  }
  if (is_json) return return_parsed_json(lua);
  switch (found->encoding) {
    case TypeEncoding::unscaled_bytes:
      return return_decimal(lua, *found, node);
    case TypeEncoding::scaled_record:
      return return_decoded(lua, *found, decode_scaled_record(lua, found->type));
    case TypeEncoding::bytes:
      return return_decoded(lua, *found,
                            bytes_from_base64(context_of(lua), check_view(lua, value_argument)));
    default:
      return return_decoded(lua, *found, decode_count(lua, found->type));
  }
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
  lua_pushcfunction(lua, json_mark_undeclared);
  lua_setfield(lua, -2, "mark_undeclared");
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
