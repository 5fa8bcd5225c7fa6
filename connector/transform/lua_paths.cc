// `json.path` and `json.follow`, which read a path and go along it.

#include <array>

#include "record/path.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

// An array of the field's name and the steps, or `no_node`.
NodeId steps_of(std::string_view text, Document& document) {
  const auto path = Path::parse(text);
  if (!path) return no_node;
  const NodeId list = document.make(Kind::array);
  document.append(list, {},
                  document.make(Kind::string, field_names.at(std::to_underlying(path->field()))));
  for (const auto& [name, index] : path->steps()) {
    document.append(list, {},
                    index > 0 ? document.make_number(static_cast<int64_t>(index))
                              : document.make(Kind::string, document.keep(name)));
  }
  return list;
}

int json_path(lua_State* lua) {
  push_plain(lua, steps_of(check_view(lua, 1).substr(0, MiB), *context_of(lua).document));
  enforce_limits(lua);
  return 1;
}

// It calls no function of the script, because Lua lets calls through C nest less deep than JSON.
int json_follow(lua_State* lua) {
  constexpr int parent = 1;
  constexpr int parts = 2;
  luaL_checktype(lua, parts, LUA_TTABLE);
  const auto last = static_cast<lua_Integer>(lua_rawlen(lua, parts));
  for (lua_Integer at = luaL_optinteger(lua, 3, 1); at >= 1 && at <= last; ++at) {
    const auto tag = tag_of(lua, parent);
    if (tag ? tag != Tag::container && tag != Tag::record : !lua_istable(lua, parent)) break;
    if (lua_rawgeti(lua, parts, at) == LUA_TBOOLEAN || at == last) {
      lua_pushvalue(lua, parent);
      lua_insert(lua, -2);
      lua_pushinteger(lua, at);
      return 3;
    }
    lua_gettable(lua, parent);
    lua_replace(lua, parent);
  }
  lua_pushnil(lua);
  return 1;
}

}  // namespace

void open_paths(lua_State* lua) {
  constexpr auto functions =
      std::to_array<luaL_Reg>({{"path", json_path}, {"follow", json_follow}, {}});
  lua_getglobal(lua, "json");
  luaL_setfuncs(lua, functions.data(), 0);
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
