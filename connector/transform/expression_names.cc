#include "transform/expression_names.h"

#include <algorithm>
#include <lua.hpp>
#include <set>
#include <span>

#include "base/handle.h"
#include "base/text.h"
#include "transform/expression_slips.h"

namespace penstock {
namespace {

bool compiles(lua_State* lua, const std::string& code) {
  lua_settop(lua, 0);
  return luaL_loadbufferx(lua, code.data(), code.size(), expression_chunk_name, "t") == LUA_OK;
}

// Every word that could be a variable, whether it stands in code, a string or a comment.
std::vector<std::string> words_of(lua_State* lua, std::string text) {
  std::ranges::replace_if(text, [](char c) { return !is_name_char(c); }, ' ');
  std::set<std::string> words;
  for (const auto word : split(text, ' ')) words.emplace(word);
  std::erase_if(words,
                [&](const std::string& word) { return !compiles(lua, "local " + word + ", _"); });
  return {words.begin(), words.end()};
}

}  // namespace

// Lua's own compiler resolves the scopes: with every word declared as a local outside a function,
// the free names are that function's upvalues.
Result<std::vector<std::string>> expression_names(const std::string& text) {
  if (trim(text).empty()) return fail("the expression is empty; write one, such as value.id");
  const Handle<lua_State, lua_close> state{luaL_newstate()};
  lua_State* lua = state.get();
  if (!compiles(lua, "return " + text) || !compiles(lua, "return (" + text + "\n)")) {
    return fail("not a Lua expression: {}; {}", without_chunk_name(lua_tostring(lua, -1)),
                syntax_hint(text));
  }
  constexpr size_t locals_at_once = 100;
  const auto words = words_of(lua, text);
  std::vector<std::string> names;
  for (std::span rest{words}; !rest.empty();) {
    const auto group = rest.first(std::min(rest.size(), locals_at_once));
    rest = rest.subspan(group.size());
    const auto code =
        fmt::format("local {} return function() return ({}\n) end", join(group, ","), text);
    if (!compiles(lua, code) || lua_pcall(lua, 0, 1, 0) != LUA_OK) {
      return fail("not a Lua expression: {}", without_chunk_name(lua_tostring(lua, -1)));
    }
    for (int i = 1; const char* name = lua_getupvalue(lua, 1, i); ++i) {
      if (std::ranges::count(group, name) > 0) names.emplace_back(name);
      lua_pop(lua, 1);
    }
  }
  return names;
}

std::string without_chunk_name(std::string message) {
  if (message.starts_with("expression:")) message.erase(0, message.find(' ') + 1);
  return message;
}

}  // namespace penstock
