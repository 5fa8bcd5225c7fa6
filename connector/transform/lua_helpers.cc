// `reject`, `json` and `log`.

#include "base/log.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

int reject(lua_State* lua) {
  if (lua_isnoneornil(lua, 1)) {
    lua_pushliteral(lua, "the script rejected the record");
  } else {
    luaL_tolstring(lua, 1, nullptr);
  }
  return lua_error(lua);
}

int json_array(lua_State* lua) {
  if (lua_isnoneornil(lua, 1)) {
    lua_newtable(lua);
  } else {
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 1);
  }
  lua_rawgeti(lua, LUA_REGISTRYINDEX, array_metatable);
  lua_setmetatable(lua, -2);
  return 1;
}

int json_has(lua_State* lua) {
  lua_settop(lua, 2);
  Document& document = *context_of(lua).document;
  bool has = false;
  if (is_view(lua, 1) && document.kind(check_container(lua, 1)) == Kind::object) {
    has = lua_type(lua, 2) == LUA_TSTRING &&
          document.find(check_container(lua, 1), to_view(lua, 2)) != no_node;
  } else if (is_view(lua, 1) || lua_istable(lua, 1)) {
    has = lua_gettable(lua, 1) != LUA_TNIL;
  }
  lua_pushboolean(lua, has ? 1 : 0);
  return 1;
}

// These two leave an error's text in the scratch string.
bool write_to_scratch(Context& context, NodeId node) {
  context.scratch.clear();
  const auto written = context.document->write(node, context.scratch);
  if (!written) context.scratch = written.error();
  return written.has_value();
}

NodeId parse_copy(Context& context, std::string_view text) {
  const auto node = context.document->parse(context.document->keep(text));
  if (!node) context.scratch = node.error();
  return node.value_or(no_node);
}

int json_encode(lua_State* lua) {
  luaL_checkany(lua, 1);
  Context& context = context_of(lua);
  const Place place{.name = "(argument)"};
  if (!write_to_scratch(context, resolve(lua, to_node(lua, 1, place), place, true))) {
    return luaL_error(lua, "json.encode: %s", context.scratch.c_str());
  }
  push_text(lua, context.scratch);
  return 1;
}

int json_decode(lua_State* lua) {
  Context& context = context_of(lua);
  const std::string_view text = check_view(lua, 1);
  if (text.size() > max_value_size) return luaL_error(lua, "json.decode: the text is too large");
  const NodeId node = parse_copy(context, text);
  enforce_limits(lua);
  if (node == no_node) return luaL_error(lua, "json.decode: %s", context.scratch.c_str());
  // While a script loads there is no record, and the result must outlive the call.
  if (context.records.empty()) {
    push_plain(lua, node);
  } else {
    push_element(lua, node);
  }
  return 1;
}

template <LogLevel level>
int write_log(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_where(lua, 1);
  for (int i = 1; i <= count; ++i) {
    lua_pushstring(lua, i > 1 ? " " : "");
    luaL_tolstring(lua, i, nullptr);
    lua_concat(lua, 3);
  }
  context_of(lua).log->write(level, std::string{to_view(lua, -1).substr(0, 64 * KiB)});
  return 0;
}

}  // namespace

void open_helpers(lua_State* lua) {
  lua_newtable(lua);
  lua_pushboolean(lua, 0);
  lua_setfield(lua, -2, "__metatable");
  lua_rawseti(lua, LUA_REGISTRYINDEX, array_metatable);

  constexpr auto json = std::to_array<luaL_Reg>({{"array", json_array},
                                                 {"has", json_has},
                                                 {"encode", json_encode},
                                                 {"decode", json_decode},
                                                 {}});
  add_library(lua, "json", json.data());
  lua_getglobal(lua, "json");
  push_null(lua);
  lua_setfield(lua, -2, "null");
  lua_pop(lua, 1);

  constexpr auto levels = std::to_array<luaL_Reg>({{"debug", write_log<LogLevel::debug>},
                                                   {"info", write_log<LogLevel::info>},
                                                   {"warn", write_log<LogLevel::warn>},
                                                   {"error", write_log<LogLevel::error>},
                                                   {}});
  add_library(lua, "log", levels.data());
  lua_register(lua, "print", write_log<LogLevel::info>);
  lua_register(lua, "reject", reject);
}

}  // namespace penstock::lua
