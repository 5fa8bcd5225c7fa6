// `json.path`, and `json.visit` and `json.change`, which go to the places that a path names.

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

// One call of `json.visit` or `json.change`. Its arguments are the root, the steps, the function,
// and any more for that function.
class PathWalk {
 public:
  PathWalk(lua_State* lua, bool changes)
      : lua_(lua), changes_(changes), arguments_(lua_gettop(lua)) {
    luaL_checktype(lua, steps_argument, LUA_TTABLE);
    luaL_checktype(lua, function_argument, LUA_TFUNCTION);
    last_step_ = static_cast<lua_Integer>(lua_rawlen(lua, steps_argument));
  }

  void run() {
    if (last_step_ > 0) walk(root_argument, 1);
  }

 private:
  static constexpr int root_argument = 1;
  static constexpr int steps_argument = 2;
  static constexpr int function_argument = 3;

  // Both leave values on the stack.
  void walk(int parent, lua_Integer step) {
    const auto tag = tag_of(lua_, parent);
    if (tag ? tag != Tag::container && tag != Tag::record : !lua_istable(lua_, parent)) return;
    // Only a script's own tables can be this deep.
    if (step > 4 * lua_Integer{max_json_depth}) luaL_error(lua_, "the path is too long");
    luaL_checkstack(lua_, arguments_ + 4, nullptr);
    const int top = lua_gettop(lua_);
    if (lua_rawgeti(lua_, steps_argument, step) != LUA_TBOOLEAN) return take(parent, top + 1, step);
    const lua_Integer length = luaL_len(lua_, parent);
    for (lua_Integer taken = 0; taken < length; ++taken) {
      enforce_limits(lua_);
      lua_settop(lua_, top);
      lua_pushinteger(lua_, taken + 1);
      take(parent, top + 1, step);
    }
  }

  // `key` is the top of the stack.
  void take(int parent, int key, lua_Integer step) {
    if (step < last_step_) {
      lua_gettable(lua_, parent);
      return walk(key, step + 1);
    }
    lua_pushvalue(lua_, function_argument);
    if (!changes_) {
      lua_pushvalue(lua_, parent);
      lua_pushvalue(lua_, key);
      return call();
    }
    lua_pushvalue(lua_, key);
    if (lua_gettable(lua_, parent) == LUA_TNIL || tag_of(lua_, -1) == Tag::null) return;
    push_raw_member(lua_, parent, key);
    call();
    lua_settable(lua_, parent);
  }

  // The function and its first two arguments are on the stack.
  void call() {
    for (int more = function_argument + 1; more <= arguments_; ++more) lua_pushvalue(lua_, more);
    lua_call(lua_, 2 + arguments_ - function_argument, 1);
  }

  lua_State* lua_;
  bool changes_;
  int arguments_;
  lua_Integer last_step_ = 0;
};

template <bool changes>
int json_walk(lua_State* lua) {
  PathWalk{lua, changes}.run();
  return 0;
}

}  // namespace

void open_paths(lua_State* lua) {
  constexpr auto functions = std::to_array<luaL_Reg>(
      {{"path", json_path}, {"visit", json_walk<false>}, {"change", json_walk<true>}, {}});
  lua_getglobal(lua, "json");
  luaL_setfuncs(lua, functions.data(), 0);
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
