// `hash` and `base64`.

#include <array>

#include "base/digest.h"
#include "base/text.h"
#include "transform/lua_context.h"

namespace penstock::lua {
namespace {

// Lua would spell a float with 14 digits, so that different numbers had one hash.
std::string_view check_bytes(lua_State* lua, int index) {
  if (lua_isinteger(lua, index) == 0) luaL_checktype(lua, index, LUA_TSTRING);
  return to_view(lua, index);
}

// `make` must not call Lua.
template <class Make>
int push_made(lua_State* lua, const Make& make) {
  std::string& scratch = context_of(lua).scratch;
  bool is_made = true;
  try {
    scratch = make();
  } catch (const std::runtime_error& error) {
    scratch = error.what();
    is_made = false;
  }
  if (!is_made) return luaL_error(lua, "%s", scratch.c_str());
  push_text(lua, scratch);
  return 1;
}

// The algorithm's name is the closure's upvalue.
int hash(lua_State* lua) {
  const char* algorithm = lua_tostring(lua, lua_upvalueindex(1));
  return push_made(lua, [&, text = check_bytes(lua, 1)] { return hex(digest(algorithm, text)); });
}

int keyed_hash(lua_State* lua) {
  return push_made(lua, [key = check_bytes(lua, 1), text = check_bytes(lua, 2)] {
    return hex(hmac("sha256", key, text));
  });
}

int encode(lua_State* lua) {
  return push_made(lua, [bytes = check_bytes(lua, 1)] { return base64(bytes); });
}

int decode(lua_State* lua) {
  return push_made(lua, [text = check_view(lua, 1)] {
    auto bytes = from_base64(text);
    if (!bytes) throw std::runtime_error{"base64.decode: the text is not base64"};
    return std::move(*bytes);
  });
}

}  // namespace

void open_hashes(lua_State* lua) {
  add_library(lua, "base64",
              std::to_array<luaL_Reg>({{"encode", encode}, {"decode", decode}, {}}).data());
  add_library(lua, "hash", std::to_array<luaL_Reg>({{"hmac_sha256", keyed_hash}, {}}).data());
  lua_getglobal(lua, "hash");
  for (const char* algorithm : {"md5", "sha1", "sha256", "sha512"}) {
    lua_pushstring(lua, algorithm);
    lua_pushcclosure(lua, hash, 1);
    lua_setfield(lua, -2, algorithm);
  }
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
