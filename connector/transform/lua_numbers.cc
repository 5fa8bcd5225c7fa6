#include <cstdlib>

#include "record/number.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

constexpr const char* exact_number = "number with more digits than Lua holds";

// Arithmetic is done on the nearest float.
void make_plain(lua_State* lua, int index) {
  if (const auto digits = to_exact_number(lua, index)) {
    lua_pushnumber(lua, std::strtod(digits->begin(), nullptr));
    lua_replace(lua, index);
  }
}

template <int operation>
int arithmetic(lua_State* lua) {
  make_plain(lua, 1);
  make_plain(lua, 2);
  lua_arith(lua, operation);
  return 1;
}

template <int operation>
int comparison(lua_State* lua) {
  const auto left = to_exact_number(lua, 1);
  const auto right = to_exact_number(lua, 2);
  if (left && right) {
    const int order = compare_numbers(*left, *right);
    lua_settop(lua, 0);
    lua_pushinteger(lua, order);
    lua_pushinteger(lua, 0);
  }
  make_plain(lua, 1);
  make_plain(lua, 2);
  lua_pushboolean(lua, lua_compare(lua, 1, 2, operation));
  return 1;
}

int spell(lua_State* lua) {
  push_text(lua, to_exact_number(lua, 1).value_or(""));
  return 1;
}

int concatenate(lua_State* lua) {
  for (const int index : {1, 2}) {
    if (const auto digits = to_exact_number(lua, index)) {
      push_text(lua, *digits);
      lua_replace(lua, index);
    }
  }
  lua_concat(lua, 2);
  return 1;
}

int with_plain_arguments(lua_State* lua) {
  for (int index = lua_gettop(lua); index > 0; --index) make_plain(lua, index);
  return call_original(lua);
}

}  // namespace

void push_number(lua_State* lua, std::string_view spelling) {
  if (const auto integer = parse_integer(spelling)) return lua_pushinteger(lua, *integer);
  if (const auto real = exact_double(spelling)) return lua_pushnumber(lua, *real);
  lua_newuserdatauv(lua, 0, 1);
  push_text(lua, spelling);
  lua_setiuservalue(lua, -2, 1);
  luaL_setmetatable(lua, exact_number);
}

std::optional<std::string_view> to_exact_number(lua_State* lua, int index) {
  if (lua_type(lua, index) != LUA_TUSERDATA ||
      luaL_testudata(lua, index, exact_number) == nullptr) {
    return std::nullopt;
  }
  lua_getiuservalue(lua, index, 1);
  const std::string_view digits = to_view(lua, -1);
  lua_pop(lua, 1);
  return digits;
}

void open_exact_numbers(lua_State* lua) {
  constexpr auto metamethods = std::to_array<luaL_Reg>({{"__add", arithmetic<LUA_OPADD>},
                                                        {"__sub", arithmetic<LUA_OPSUB>},
                                                        {"__mul", arithmetic<LUA_OPMUL>},
                                                        {"__div", arithmetic<LUA_OPDIV>},
                                                        {"__idiv", arithmetic<LUA_OPIDIV>},
                                                        {"__mod", arithmetic<LUA_OPMOD>},
                                                        {"__pow", arithmetic<LUA_OPPOW>},
                                                        {"__unm", arithmetic<LUA_OPUNM>},
                                                        {"__eq", comparison<LUA_OPEQ>},
                                                        {"__lt", comparison<LUA_OPLT>},
                                                        {"__le", comparison<LUA_OPLE>},
                                                        {"__tostring", spell},
                                                        {"__concat", concatenate},
                                                        {"__metatable", nullptr},
                                                        {}});
  luaL_newmetatable(lua, exact_number);
  luaL_setfuncs(lua, metamethods.data(), 0);
  lua_pop(lua, 1);

  for (const char* name : {"abs", "ceil", "floor", "log", "max", "min", "sqrt", "type"}) {
    wrap_functions(lua, "math", std::to_array<luaL_Reg>({{name, with_plain_arguments}, {}}).data());
  }
  wrap_functions(lua, LUA_GNAME,
                 std::to_array<luaL_Reg>({{"tonumber", with_plain_arguments}, {}}).data());
}

}  // namespace penstock::lua
