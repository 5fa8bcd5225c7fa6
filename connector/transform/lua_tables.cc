// The table functions that move elements. On a view they move nodes, so that each element keeps
// its spelling. On a plain table they check the length first, because the time limit cannot
// interrupt their loops.

#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

NodeId check_array(lua_State* lua) {
  check_may_edit(lua);
  const NodeId node = check_container(lua, 1);
  luaL_argcheck(lua, context_of(lua).document->kind(node) == Kind::array, 1,
                "an array is needed, and this is a JSON object");
  return node;
}

// No real table within the memory limit is longer, but a `__len` or a range can claim to be.
void check_length(lua_State* lua, lua_Number length) {
  if (length > static_cast<lua_Number>(context_of(lua).memory_limit) / 16) raise_out_of_memory(lua);
}

// Refuses a table with `__len`: Lua's function would call it again, and could get a length that has
// not been checked.
int call_on_plain_table(lua_State* lua) {
  if (luaL_getmetafield(lua, 1, "__len") != LUA_TNIL) {
    return luaL_argerror(lua, 1, "a table with __len cannot have its elements shifted");
  }
  luaL_checktype(lua, 1, LUA_TTABLE);
  check_length(lua, static_cast<lua_Number>(lua_rawlen(lua, 1)));
  return call_original(lua);
}

int insert(lua_State* lua) {
  if (!is_view(lua, 1)) return call_on_plain_table(lua);
  Document& document = *context_of(lua).document;
  const NodeId array = check_array(lua);
  const int count = lua_gettop(lua);
  if (count != 2 && count != 3) return luaL_error(lua, "table.insert takes 2 or 3 arguments");
  const lua_Integer end = std::ssize(document.members(array)) + 1;
  const lua_Integer position = count == 3 ? luaL_checkinteger(lua, 2) : end;
  luaL_argcheck(lua, position >= 1 && position <= end, 2, "position out of bounds");
  const auto index = static_cast<size_t>(position);
  const NodeId value = to_node(lua, count, {.index = index});
  if (value != no_node || position < end) document.insert(array, index - 1, value);
  return 0;
}

int remove(lua_State* lua) {
  if (!is_view(lua, 1)) return call_on_plain_table(lua);
  Document& document = *context_of(lua).document;
  const NodeId array = check_array(lua);
  const lua_Integer size = std::ssize(document.members(array));
  const lua_Integer position = luaL_optinteger(lua, 2, size);
  if (position == size + 1 || (size == 0 && position == 0)) {
    lua_pushnil(lua);
    return 1;
  }
  luaL_argcheck(lua, position >= 1 && position <= size, 2, "position out of bounds");
  const auto index = static_cast<size_t>(position - 1);
  push_element(lua, document.members(array)[index].value);
  document.remove(array, index);
  return 1;
}

int move(lua_State* lua) {
  check_length(lua, luaL_checknumber(lua, 3) - luaL_checknumber(lua, 2));
  return call_original(lua);
}

// Orders two nodes by their values, with the script's function if it gave one.
int compare_nodes(lua_State* lua) {
  const bool has_function = !lua_isnil(lua, lua_upvalueindex(1));
  lua_pushvalue(lua, lua_upvalueindex(1));
  push_element(lua, static_cast<NodeId>(lua_tointeger(lua, 1)));
  push_element(lua, static_cast<NodeId>(lua_tointeger(lua, 2)));
  if (has_function) {
    lua_call(lua, 2, 1);
  } else {
    lua_pushboolean(lua, lua_compare(lua, -2, -1, LUA_OPLT));
  }
  return 1;
}

int sort(lua_State* lua) {
  if (!is_view(lua, 1)) return call_original(lua);
  Document& document = *context_of(lua).document;
  const NodeId array = check_array(lua);
  const size_t size = document.members(array).size();
  lua_settop(lua, 2);
  lua_pushcclosure(lua, compare_nodes, 1);
  lua_createtable(lua, static_cast<int>(size), 0);
  for (size_t i = 0; i < size; ++i) {
    lua_pushinteger(lua, document.members(array)[i].value);
    lua_rawseti(lua, -2, static_cast<lua_Integer>(i) + 1);
  }
  lua_replace(lua, 1);
  call_original(lua);
  for (size_t i = 0; i < std::min(size, document.members(array).size()); ++i) {
    lua_rawgeti(lua, 1, static_cast<lua_Integer>(i) + 1);
    document.replace(array, i, static_cast<NodeId>(lua_tointeger(lua, -1)));
    lua_pop(lua, 1);
  }
  return 0;
}

}  // namespace

void open_tables(lua_State* lua) {
  constexpr auto functions = std::to_array<luaL_Reg>(
      {{"insert", insert}, {"remove", remove}, {"move", move}, {"sort", sort}, {}});
  wrap_functions(lua, LUA_TABLIBNAME, functions.data());
}

}  // namespace penstock::lua
