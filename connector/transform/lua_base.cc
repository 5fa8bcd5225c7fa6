// The globals of a script: those that are removed, those that are restricted, and `require`.

#include <algorithm>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "transform/library.h"
#include "transform/lua_context.h"

namespace penstock::lua {
namespace {

// A limit is not an error that a script may catch.
int finish_protected_call(lua_State* lua, int status, int first_result) {
  Context& context = context_of(lua);
  if (status == LUA_ERRMEM) context.out_of_memory = true;
  if (status != LUA_OK && (context.out_of_memory || context.timer->overdue()))
    return lua_error(lua);
  luaL_checkstack(lua, 1, nullptr);
  lua_pushboolean(lua, status == LUA_OK ? 1 : 0);
  lua_insert(lua, first_result);
  return lua_gettop(lua) - first_result + 1;
}

int protected_call(lua_State* lua) {
  luaL_checkany(lua, 1);
  return finish_protected_call(lua, lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0), 1);
}

// The handler runs after the stack has unwound, because hooks are off inside a real one.
int protected_call_with_handler(lua_State* lua) {
  luaL_checktype(lua, 2, LUA_TFUNCTION);
  lua_pushvalue(lua, 2);
  lua_remove(lua, 2);
  lua_insert(lua, 1);
  const int status = lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, 0);
  const int count = finish_protected_call(lua, status, 2);
  if (status != LUA_OK) {
    lua_pushvalue(lua, 1);
    lua_insert(lua, -2);
    lua_call(lua, 1, 1);
  }
  return count;
}

int set_metatable(lua_State* lua) {
  lua_settop(lua, 2);
  if (lua_istable(lua, 2)) {
    lua_pushliteral(lua, "__gc");
    luaL_argcheck(lua, lua_rawget(lua, 2) == LUA_TNIL, 2, "__gc would run outside the time limit");
    lua_pop(lua, 1);
  }
  return call_original(lua);
}

int repeat(lua_State* lua) {
  // Repeating an empty string takes time but no memory, so the memory limit would not stop it.
  if (check_view(lua, 1).empty() && (lua_isnoneornil(lua, 3) || check_view(lua, 3).empty())) {
    lua_settop(lua, 1);
    return 1;
  }
  return call_original(lua);
}

// Leaves the module's text, or why there is none, in the scratch string.
bool read_module(Context& context, std::string_view folder, std::string_view file) {
  if (const auto built_in = file.starts_with("penstock/") ? library_text(file) : std::nullopt) {
    context.scratch = *built_in;
    return true;
  }
  const auto text = read_file(std::filesystem::path{folder} / file, MiB);
  context.scratch = text ? without_bom(*text) : text.error();
  if (text) context.modules_fingerprint = digest("sha256", context.modules_fingerprint + *text);
  return text.has_value();
}

int require(lua_State* lua) {
  const int environment = lua_upvalueindex(1);
  const int folder = lua_upvalueindex(2);
  const int loaded = lua_upvalueindex(3);
  const std::string_view name = check_view(lua, 1);
  const auto is_allowed = [](char c) { return is_name_char(c) || c == '-' || c == '.'; };
  luaL_argcheck(lua, std::ranges::all_of(name, is_allowed) && !name.starts_with('.'), 1,
                R"(write "name" for name.lua beside the script, or "folder.name")");
  if (lua_getfield(lua, loaded, lua_tostring(lua, 1)) != LUA_TNIL) return 1;

  const char* file = lua_pushfstring(lua, "%s.lua", luaL_gsub(lua, lua_tostring(lua, 1), ".", "/"));
  Context& context = context_of(lua);
  if (!read_module(context, to_view(lua, folder), file)) {
    return luaL_error(lua, "%s", context.scratch.c_str());
  }
  const char* chunk_name = lua_pushfstring(lua, "@%s", file);
  if (luaL_loadbufferx(lua, context.scratch.data(), context.scratch.size(), chunk_name, "t") !=
      LUA_OK) {
    return lua_error(lua);
  }
  lua_pushvalue(lua, environment);
  lua_setupvalue(lua, -2, 1);
  lua_call(lua, 0, 1);
  if (lua_isnil(lua, -1)) lua_pushboolean(lua, 1);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, loaded, lua_tostring(lua, 1));
  return 1;
}

}  // namespace

void wrap_functions(lua_State* lua, const char* library, const luaL_Reg* functions) {
  lua_getglobal(lua, library);
  for (; functions->name != nullptr; ++functions) {
    lua_getfield(lua, -1, functions->name);
    lua_pushcclosure(lua, functions->func, 1);
    lua_setfield(lua, -2, functions->name);
  }
  lua_pop(lua, 1);
}

void open_base(lua_State* lua) {
  constexpr auto libraries = std::to_array<luaL_Reg>({{LUA_GNAME, luaopen_base},
                                                      {LUA_STRLIBNAME, luaopen_string},
                                                      {LUA_TABLIBNAME, luaopen_table},
                                                      {LUA_MATHLIBNAME, luaopen_math},
                                                      {LUA_UTF8LIBNAME, luaopen_utf8}});
  for (const luaL_Reg& library : libraries) {
    luaL_requiref(lua, library.name, library.func, 1);
    lua_pop(lua, 1);
  }
  for (const char* name : {"collectgarbage", "dofile", "load", "loadfile", "print", "warn"}) {
    lua_pushnil(lua);
    lua_setglobal(lua, name);
  }
  lua_getglobal(lua, LUA_STRLIBNAME);
  lua_pushnil(lua);
  lua_setfield(lua, -2, "dump");
  lua_pop(lua, 1);

  constexpr auto globals = std::to_array<luaL_Reg>({{"pcall", protected_call},
                                                    {"xpcall", protected_call_with_handler},
                                                    {"setmetatable", set_metatable},
                                                    {}});
  wrap_functions(lua, LUA_GNAME, globals.data());
  wrap_functions(lua, LUA_STRLIBNAME, std::to_array<luaL_Reg>({{"rep", repeat}, {}}).data());
}

void push_environment(lua_State* lua, const char* folder) {
  lua_newtable(lua);
  const int environment = lua_gettop(lua);
  lua_pushglobaltable(lua);
  for (lua_pushnil(lua); lua_next(lua, -2) != 0;) {
    lua_pushvalue(lua, -2);
    lua_insert(lua, -2);
    lua_rawset(lua, environment);
  }
  lua_settop(lua, environment);
  lua_pushvalue(lua, environment);
  lua_setfield(lua, environment, LUA_GNAME);

  lua_pushvalue(lua, environment);
  lua_pushstring(lua, folder);
  lua_newtable(lua);
  lua_pushcclosure(lua, require, 3);
  lua_setfield(lua, environment, "require");
}

}  // namespace penstock::lua
