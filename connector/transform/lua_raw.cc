// The part of `json` with which a script moves and makes values that Lua's own types would change.

#include <array>

#include "base/text.h"
#include "record/typed_values.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

int push_raw(lua_State* lua, NodeId node) {
  push_handle(lua, Tag::raw, node);
  enforce_limits(lua);
  return 1;
}

NodeId member_of(lua_State* lua, Document& document) {
  if (tag_of(lua, 1) == Tag::record) {
    const auto field = field_named(check_view(lua, 2));
    return field ? check_record(lua, 1).get(document, *field) : no_node;
  }
  const NodeId container = check_container(lua, 1);
  if (document.kind(container) == Kind::object)
    return lua_type(lua, 2) == LUA_TSTRING ? document.find(container, to_view(lua, 2)) : no_node;
  const auto index = static_cast<size_t>(lua_tointeger(lua, 2)) - 1;
  return index < document.members(container).size() ? document.members(container)[index].value
                                                    : no_node;
}

int json_raw(lua_State* lua) {
  lua_settop(lua, 2);
  if (lua_istable(lua, 1)) {
    lua_gettable(lua, 1);
    return 1;
  }
  Document& document = *context_of(lua).document;
  const NodeId node = member_of(lua, document);
  if (document.is(node, Kind::number) || document.is(node, Kind::string) ||
      document.is(node, Kind::bytes) || document.type(node).id == LogicalType::Id::parsed_json) {
    push_handle(lua, Tag::raw, node);
  } else {
    push_element(lua, node);
  }
  enforce_limits(lua);
  return 1;
}

int json_object(lua_State* lua) {
  push_element(lua, context_of(lua).document->make(Kind::object));
  enforce_limits(lua);
  return 1;
}

// An array or an object for what a script sees as a table, and null for the rest.
Kind table_kind(lua_State* lua, int index) {
  const auto tag = tag_of(lua, index);
  if (tag == Tag::container) return context_of(lua).document->kind(check_container(lua, index));
  if (tag == Tag::record) return Kind::object;
  if (!lua_istable(lua, index)) return Kind::null;
  return lua_rawlen(lua, index) > 0 || is_marked_array(lua, index) ? Kind::array : Kind::object;
}

template <Kind kind>
int json_is(lua_State* lua) {
  lua_pushboolean(lua, table_kind(lua, 1) == kind ? 1 : 0);
  return 1;
}

int json_number(lua_State* lua) {
  Document& document = *context_of(lua).document;
  const std::string_view text = trim(check_view(lua, 1));
  const bool may_be_one = !text.empty() && is_digit(text.back()) && text.size() <= max_value_size;
  const NodeId node = may_be_one ? document.parse(document.keep(text)).value_or(no_node) : no_node;
  enforce_limits(lua);
  if (node == no_node) return 0;
  push_handle(lua, Tag::raw, node);
  return 1;
}

int json_bytes(lua_State* lua) {
  Document& document = *context_of(lua).document;
  return push_raw(lua, document.make(Kind::bytes, document.keep(check_view(lua, 1))));
}

// On an error, leaves its text in the scratch string and returns `no_node`.
NodeId decimal_or_explain(Context& context, std::string_view bytes, int64_t scale) {
  const auto node =
      make_decimal(*context.document, {LogicalType::Id::variable_decimal}, bytes, scale);
  if (!node) context.scratch = node.error();
  return node.value_or(no_node);
}

int json_decimal(lua_State* lua) {
  Context& context = context_of(lua);
  const NodeId node = decimal_or_explain(context, check_view(lua, 1), luaL_checkinteger(lua, 2));
  if (node == no_node) return luaL_error(lua, "json.decimal: %s", context.scratch.c_str());
  return push_raw(lua, node);
}

int json_snake_case(lua_State* lua) {
  std::string& name = context_of(lua).scratch;
  name = to_snake_case(check_view(lua, 1));
  push_text(lua, name);
  return 1;
}

}  // namespace

void open_raw(lua_State* lua) {
  constexpr auto functions = std::to_array<luaL_Reg>({{"raw", json_raw},
                                                      {"object", json_object},
                                                      {"is_array", json_is<Kind::array>},
                                                      {"is_object", json_is<Kind::object>},
                                                      {"number", json_number},
                                                      {"bytes", json_bytes},
                                                      {"decimal", json_decimal},
                                                      {"snake_case", json_snake_case},
                                                      {}});
  lua_getglobal(lua, "json");
  luaL_setfuncs(lua, functions.data(), 0);
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
