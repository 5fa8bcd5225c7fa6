// How objects, arrays and records behave in a script.

#include "base/text.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

// The position that an array's key stands for, or 0.
size_t to_position(lua_State* lua, int index) {
  if (lua_type(lua, index) != LUA_TNUMBER) return 0;
  return static_cast<size_t>(std::max<lua_Integer>(lua_tointeger(lua, index), 0));
}

NodeId snapshot(lua_State* lua, NodeId node, const Place& place) {
  Context& context = context_of(lua);
  const auto copy =
      context.document->clone(resolve(lua, node, place, true), context.document_limit());
  if (!copy) raise_out_of_memory(lua);
  return copy.value_or(no_node);
}

// A script may go on to change the same tables for its next copy.
int copy_with_value(lua_State* lua) {
  luaL_checkany(lua, 2);
  Context& context = context_of(lua);
  Record copy = check_record(lua, 1);
  copy.value = snapshot(lua, to_root_node(lua, 2, {.name = "value"}), {.name = "value"});
  copy.key = snapshot(lua, copy.key, {.name = "key"});
  copy.headers = snapshot(lua, copy.headers, {.name = "headers"});
  context.records.push_back(copy);
  push_handle(lua, Tag::record, static_cast<uint32_t>(context.records.size() - 1));
  return 1;
}

int header_values(lua_State* lua) {
  Document& document = *context_of(lua).document;
  const NodeId headers =
      resolve(lua, check_record(lua, 1).get(document, Field::headers), {.name = "headers"}, true);
  const std::string_view name = check_view(lua, 2);
  const NodeId values = document.make(Kind::array);
  for (size_t i = 0; i < document.members(headers).size(); ++i) {
    const Member header = document.members(headers)[i];
    if (header.name == name && header.value != no_node) document.append(values, {}, header.value);
  }
  enforce_limits(lua);
  push_element(lua, values);
  return 1;
}

int raise_unknown_field(lua_State* lua) {
  const char* name = luaL_tolstring(lua, 2, nullptr);
  return luaL_error(lua, R"(a record has no field "%s"; did you mean record.value.%s?)", name,
                    name);
}

int get_record_field(lua_State* lua) {
  Record& record = check_record(lua, 1);
  const std::string_view name = lua_type(lua, 2) == LUA_TSTRING ? to_view(lua, 2) : "";
  if (const auto field = field_named(name)) {
    push_record_field(lua, record, *field);
    if (*field > Field::key) enforce_limits(lua);
  } else if (name == "change" || name == "row_schema") {
    push_field(lua, name == "change" ? record.change : record.row_schema);
  } else if (name == "with") {
    lua_pushcfunction(lua, copy_with_value);
  } else if (name == "header_values") {
    lua_pushcfunction(lua, header_values);
  } else {
    return raise_unknown_field(lua);
  }
  return 1;
}

int set_change(lua_State* lua) {
  const NodeId node = snapshot(lua, to_node(lua, 3, {.name = "change"}), {.name = "change"});
  if (node != no_node && !context_of(lua).document->is(node, Kind::object))
    return luaL_error(lua, "record.change must be a table of names and values");
  check_record(lua, 1).change = node;
  return 0;
}

int set_record_field(lua_State* lua) {
  const std::string_view name = lua_type(lua, 2) == LUA_TSTRING ? to_view(lua, 2) : "";
  if (name == "change") return set_change(lua);
  const auto field = field_named(name);
  if (!field) return raise_unknown_field(lua);
  if (!is_writable(*field)) return luaL_error(lua, "record.%s is read-only", lua_tostring(lua, 2));
  Document& document = *context_of(lua).document;
  NodeId node = to_root_node(lua, 3, {.name = name});
  if (*field == Field::headers && node != no_node) {
    node = resolve(lua, node, {.name = name});
    if (!document.is(node, Kind::object)) {
      return luaL_error(lua, "record.headers must be a table of names and values");
    }
  }
  check_record(lua, 1).set(document, *field, node);
  return 0;
}

int get(lua_State* lua) {
  const auto tag = tag_of(lua, 1);
  if (tag == Tag::record) return get_record_field(lua);
  if (tag == Tag::null) return 0;
  Document& document = *context_of(lua).document;
  const NodeId container = check_container(lua, 1);
  if (document.kind(container) == Kind::object) {
    if (lua_type(lua, 2) != LUA_TSTRING) return 0;
    push_field(lua, document.find(container, to_view(lua, 2)));
    return 1;
  }
  const size_t position = to_position(lua, 2);
  if (position == 0 || position > document.members(container).size()) return 0;
  push_element(lua, document.members(container)[position - 1].value);
  return 1;
}

int set_element(lua_State* lua, NodeId array) {
  Document& document = *context_of(lua).document;
  const size_t position = to_position(lua, 2);
  const size_t size = document.members(array).size();
  if (lua_isnil(lua, 3) && (position == 0 || position > size)) return 0;
  if (position == 0) {
    return luaL_error(lua, R"(cannot set "%s" in an array, whose keys are 1 to n)",
                      luaL_tolstring(lua, 2, nullptr));
  }
  const NodeId value = to_node(lua, 3, {.index = position});
  if (position <= size) {
    document.replace(array, position - 1, value);
    return 0;
  }
  for (size_t hole = size + 1; hole < position; ++hole) {
    enforce_limits(lua);
    document.append(array, {}, no_node);
  }
  document.append(array, {}, value);
  return 0;
}

int set(lua_State* lua) {
  check_may_edit(lua);
  if (tag_of(lua, 1) == Tag::record) return set_record_field(lua);
  if (tag_of(lua, 1) == Tag::null) return luaL_error(lua, "cannot set a field of json.null");
  Context& context = context_of(lua);
  const NodeId container = check_container(lua, 1);
  if (context.document->kind(container) == Kind::array) return set_element(lua, container);
  if (lua_type(lua, 2) != LUA_TSTRING || !is_utf8(to_view(lua, 2))) {
    return luaL_error(lua, "a JSON object's keys are UTF-8 strings; use tostring, or json.array()");
  }
  const Place place{.name = to_view(lua, 2)};
  const bool is_header = !context.records.empty() && container == context.records.front().headers;
  context.document->set(container, place.name,
                        is_header ? to_root_node(lua, 3, place) : to_node(lua, 3, place));
  return 0;
}

int length(lua_State* lua) {
  const Document& document = *context_of(lua).document;
  const NodeId container = check_container(lua, 1);
  const bool is_array = document.kind(container) == Kind::array;
  lua_pushinteger(lua, is_array ? std::ssize(document.members(container)) : 0);
  return 1;
}

int next(lua_State* lua) {
  if (!is_view(lua, 1)) return call_original(lua);
  Document& document = *context_of(lua).document;
  const NodeId container = check_container(lua, 1);
  const bool is_array = document.kind(container) == Kind::array;
  size_t index = to_position(lua, 2);
  if (!is_array && !lua_isnoneornil(lua, 2)) {
    const auto last = document.position(container, check_view(lua, 2));
    if (!last) return luaL_error(lua, "invalid key to 'next'");
    index = *last + 1;
  }
  for (; index < document.members(container).size(); ++index) {
    const Member member = document.members(container)[index];
    if (is_array ? member.value == no_node : !document.counts(container, index)) continue;
    if (is_array) {
      lua_pushinteger(lua, static_cast<lua_Integer>(index) + 1);
    } else {
      push_text(lua, member.name);
    }
    push_element(lua, member.value);
    return 2;
  }
  lua_pushnil(lua);
  return 1;
}

int pairs(lua_State* lua) {
  check_container(lua, 1);
  lua_getglobal(lua, "next");
  lua_pushvalue(lua, 1);
  return 2;
}

// The iterator of `ipairs`, which a script may also call with a table.
int next_element(lua_State* lua) {
  const lua_Integer last = luaL_checkinteger(lua, 2);
  const lua_Integer position = luaL_intop(+, last, 1);
  const auto index = static_cast<size_t>(last);
  lua_pushinteger(lua, position);
  if (!is_view(lua, 1)) return lua_geti(lua, 1, position) == LUA_TNIL ? 1 : 2;
  const Document& document = *context_of(lua).document;
  const NodeId array = check_container(lua, 1);
  const bool is_within = document.is(array, Kind::array) && index < document.members(array).size();
  const NodeId element = is_within ? document.members(array)[index].value : no_node;
  push_element(lua, element);
  return element == no_node ? 1 : 2;
}

// Lua's own would take two calls for each element of a view.
int ipairs(lua_State* lua) {
  if (!is_view(lua, 1)) return call_original(lua);
  lua_pushcfunction(lua, next_element);
  lua_pushvalue(lua, 1);
  lua_pushinteger(lua, 0);
  return 3;
}

int to_string(lua_State* lua) {
  if (tag_of(lua, 1) == Tag::record) {
    push_record_field(lua, check_record(lua, 1), Field::id);
    return 1;
  }
  lua_settop(lua, 1);
  lua_getglobal(lua, "json");
  lua_getfield(lua, -1, "encode");
  lua_pushvalue(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

// The upvalues are the names of Lua's types, and then these two. Making the string for each call
// would take most of its time.
constexpr int null_type = LUA_NUMTYPES;
constexpr int raw_type = LUA_NUMTYPES + 1;

int type(lua_State* lua) {
  int type = lua_type(lua, 1);
  if (type == LUA_TNONE) luaL_checkany(lua, 1);
  if (type == LUA_TLIGHTUSERDATA) {
    const auto tag = tag_of(lua, 1);
    type = tag == Tag::null ? null_type : tag == Tag::raw ? raw_type : LUA_TTABLE;
  } else if (type == LUA_TUSERDATA && to_exact_number(lua, 1)) {
    type = LUA_TNUMBER;
  }
  lua_pushvalue(lua, lua_upvalueindex(type + 1));
  return 1;
}

void replace_type(lua_State* lua) {
  for (int each = 0; each < LUA_NUMTYPES; ++each) lua_pushstring(lua, lua_typename(lua, each));
  lua_pushliteral(lua, "null");
  lua_pushliteral(lua, "raw");
  lua_pushcclosure(lua, type, raw_type + 1);
  lua_setglobal(lua, "type");
}

template <lua_CFunction on_view>
int raw(lua_State* lua) {
  return is_view(lua, 1) ? on_view(lua) : call_original(lua);
}

int raw_get(lua_State* lua) {
  if (get(lua) == 0) lua_pushnil(lua);
  return 1;
}

int raw_set(lua_State* lua) {
  lua_settop(lua, 3);
  set(lua);
  lua_settop(lua, 1);
  return 1;
}

}  // namespace

void open_views(lua_State* lua) {
  constexpr auto metamethods = std::to_array<luaL_Reg>({{"__index", get},
                                                        {"__newindex", set},
                                                        {"__len", length},
                                                        {"__pairs", pairs},
                                                        {"__tostring", to_string},
                                                        {"__metatable", nullptr},
                                                        {}});
  push_null(lua);
  lua_newtable(lua);
  luaL_setfuncs(lua, metamethods.data(), 0);
  lua_setmetatable(lua, -2);
  lua_pop(lua, 1);

  constexpr auto globals = std::to_array<luaL_Reg>({{"next", next},
                                                    {"ipairs", ipairs},
                                                    {"rawget", raw<raw_get>},
                                                    {"rawset", raw<raw_set>},
                                                    {"rawlen", raw<length>},
                                                    {}});
  wrap_functions(lua, LUA_GNAME, globals.data());
  replace_type(lua);
}

}  // namespace penstock::lua
