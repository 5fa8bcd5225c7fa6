// string.find, match, gmatch and gsub, on a matcher that the time limit can interrupt.

#include <cstring>

#include "base/text.h"
#include "transform/lua_context.h"
#include "transform/pattern.h"

namespace penstock::lua {
namespace {

constexpr size_t nowhere = std::string_view::npos;

// One walk through a subject, match after match.
class Search {
 public:
  Search(lua_State* lua, std::string_view subject, std::string_view pattern, bool may_anchor)
      : lua_(lua),
        subject_(subject),
        anchored_(may_anchor && pattern.starts_with('^')),
        matcher_(subject, pattern.substr(anchored_ ? 1 : 0), *context_of(lua).timer) {}

  // Finds the first match at or after `from`. One that ends where the last one did is no match.
  bool advance(size_t from, size_t last_end) {
    for (start = from; start <= subject_.size(); ++start) {
      end = matcher_.match_at(start).value_or(nowhere);
      if (matcher_.error() != nullptr) luaL_error(lua_, "%s", matcher_.error());
      if (end != nowhere && end != last_end) return true;
      if (anchored_) break;
    }
    return false;
  }

  // Counts from 0. With no captures in the pattern, the first is the whole match.
  void push_capture(size_t index) {
    if (index >= matcher_.capture_count()) {
      if (index > 0) luaL_error(lua_, "the replacement refers to a capture that the pattern lacks");
      return push_text(lua_, matched());
    }
    const auto& capture = matcher_.capture(index);
    if (capture.is_open) luaL_error(lua_, "the pattern has a ( without a )");
    if (capture.is_position)
      return lua_pushinteger(lua_, static_cast<lua_Integer>(capture.start) + 1);
    push_text(lua_, subject_.substr(capture.start, capture.end - capture.start));
  }

  int push_captures(size_t at_least) {
    const size_t count = std::max(matcher_.capture_count(), at_least);
    luaL_checkstack(lua_, static_cast<int>(count), nullptr);
    for (size_t i = 0; i < count; ++i) push_capture(i);
    return static_cast<int>(count);
  }

  [[nodiscard]] std::string_view matched() const { return subject_.substr(start, end - start); }
  [[nodiscard]] bool anchored() const { return anchored_; }

  size_t start = 0;
  size_t end = 0;

 private:
  lua_State* lua_;
  std::string_view subject_;
  bool anchored_;
  PatternMatcher matcher_;
};

// The third argument, which counts from 1 or from the end.
size_t first_position(lua_State* lua, std::string_view subject) {
  const lua_Integer given = luaL_optinteger(lua, 3, 1);
  return static_cast<size_t>(
      std::max<lua_Integer>(given < 0 ? std::ssize(subject) + given : given - 1, 0));
}

int push_range(lua_State* lua, size_t start, size_t end) {
  lua_pushinteger(lua, static_cast<lua_Integer>(start) + 1);
  lua_pushinteger(lua, static_cast<lua_Integer>(end));
  return 2;
}

int push_no_match(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int find(lua_State* lua) {
  const auto subject = check_view(lua, 1);
  const auto pattern = check_view(lua, 2);
  const size_t from = first_position(lua, subject);
  if (from > subject.size()) return push_no_match(lua);
  if (lua_toboolean(lua, 4) != 0 || pattern.find_first_of("^$*+?.([%-") == nowhere) {
    const auto* found = static_cast<const char*>(
        memmem(subject.data() + from, subject.size() - from, pattern.data(), pattern.size()));
    if (found == nullptr) return push_no_match(lua);
    const auto start = static_cast<size_t>(found - subject.data());
    return push_range(lua, start, start + pattern.size());
  }
  Search search{lua, subject, pattern, true};
  if (!search.advance(from, nowhere)) return push_no_match(lua);
  const int count = push_range(lua, search.start, search.end);
  return count + search.push_captures(0);
}

int match(lua_State* lua) {
  const auto subject = check_view(lua, 1);
  Search search{lua, subject, check_view(lua, 2), true};
  return search.advance(first_position(lua, subject), nowhere) ? search.push_captures(1)
                                                               : push_no_match(lua);
}

// Its upvalues are the subject, the pattern, where to go on and where the last match ended.
int next_match(lua_State* lua) {
  Search search{lua, to_view(lua, lua_upvalueindex(1)), to_view(lua, lua_upvalueindex(2)), false};
  if (!search.advance(static_cast<size_t>(lua_tointeger(lua, lua_upvalueindex(3))),
                      static_cast<size_t>(lua_tointeger(lua, lua_upvalueindex(4))))) {
    return 0;
  }
  for (const int upvalue : {3, 4}) {
    lua_pushinteger(lua, static_cast<lua_Integer>(search.end));
    lua_replace(lua, lua_upvalueindex(upvalue));
  }
  return search.push_captures(1);
}

int all_matches(lua_State* lua) {
  const size_t from = first_position(lua, check_view(lua, 1));
  check_view(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, static_cast<lua_Integer>(from));
  lua_pushinteger(lua, static_cast<lua_Integer>(nowhere));
  lua_pushcclosure(lua, next_match, 4);
  return 1;
}

void add_text(luaL_Buffer& out, std::string_view text) {
  luaL_addlstring(&out, text.data(), text.size());
}

void add_expanded(lua_State* lua, Search& search, luaL_Buffer& out) {
  std::string_view text = to_view(lua, 3);
  for (size_t at = text.find('%'); at != nowhere; at = text.find('%')) {
    add_text(out, text.substr(0, at));
    const char code = at + 1 < text.size() ? text[at + 1] : '\0';
    if (code == '%' || code == '0') {
      add_text(out, code == '%' ? "%" : search.matched());
    } else if (is_digit(code)) {
      search.push_capture(static_cast<size_t>(code - '1'));
      luaL_addvalue(&out);
    } else {
      luaL_error(lua, "in a replacement, write %%%% for a percent sign");
    }
    text.remove_prefix(at + 2);
  }
  add_text(out, text);
}

void add_replacement(lua_State* lua, Search& search, luaL_Buffer& out) {
  if (lua_isstring(lua, 3) != 0) return add_expanded(lua, search, out);
  if (lua_isfunction(lua, 3)) {
    lua_pushvalue(lua, 3);
    lua_call(lua, search.push_captures(1), 1);
  } else {
    search.push_capture(0);
    lua_gettable(lua, 3);
  }
  if (lua_toboolean(lua, -1) == 0) {
    lua_pop(lua, 1);
    return add_text(out, search.matched());
  }
  if (lua_isstring(lua, -1) == 0) luaL_error(lua, "a replacement must be a string or a number");
  luaL_addvalue(&out);
}

int substitute(lua_State* lua) {
  const auto subject = check_view(lua, 1);
  Search search{lua, subject, check_view(lua, 2), true};
  luaL_argexpected(lua, lua_toboolean(lua, 3) != 0 && !lua_isboolean(lua, 3), 3,
                   "string, function or table");
  const lua_Integer most = luaL_optinteger(lua, 4, LUA_MAXINTEGER);
  luaL_Buffer out;
  luaL_buffinit(lua, &out);
  lua_Integer count = 0;
  size_t done = 0;
  while (count < most && search.advance(done, count > 0 ? done : nowhere)) {
    add_text(out, subject.substr(done, search.start - done));
    add_replacement(lua, search, out);
    done = search.end;
    ++count;
    if (search.anchored()) break;
  }
  add_text(out, subject.substr(done));
  luaL_pushresult(&out);
  lua_pushinteger(lua, count);
  return 2;
}

}  // namespace

void open_patterns(lua_State* lua) {
  constexpr auto functions = std::to_array<luaL_Reg>(
      {{"find", find}, {"match", match}, {"gmatch", all_matches}, {"gsub", substitute}, {}});
  lua_getglobal(lua, LUA_STRLIBNAME);
  luaL_setfuncs(lua, functions.data(), 0);
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
