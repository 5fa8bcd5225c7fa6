#include <lua.hpp>
#include <random>

#include "base/handle.h"
#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

// Gives what the pattern functions make of one subject and pattern, as one string.
constexpr const char* pattern_probe = R"(
local function show(ok, ...)
  if not ok then return "error" end
  local parts = table.pack(...)
  for i = 1, parts.n do parts[i] = tostring(parts[i]) end
  return table.concat(parts, ",")
end
local function all(s, p)
  local found = {}
  for a, b in s:gmatch(p) do found[#found + 1] = show(true, a, b) end
  return table.concat(found, ";")
end
local function probe(s, p, init)
  return table.concat({show(pcall(s.find, s, p, init)), show(pcall(s.find, s, p, init, true)),
    show(pcall(s.match, s, p, init)), show(pcall(all, s, p)), show(pcall(s.gsub, s, p, "<%1%%%0>")),
    show(pcall(s.gsub, s, p, {a = "A", b = false}, 2)), show(pcall(s.gsub, s, p, string.len))}, " ")
end
)";

// Makes the same random edits to a view and to a plain copy of it.
constexpr const char* edit_probe = R"(
local function plain(v)
  if type(v) ~= "table" then return v end
  local copy = json.encode(v):sub(1, 1) == "[" and json.array() or {}
  for k, each in pairs(v) do copy[k] = plain(each) end
  return copy
end
local function edit(view, copy, depth)
  local is_array = getmetatable(copy) ~= nil
  local key = is_array and math.random(#copy + 1) or "k" .. math.random(50)
  if type(copy[key]) == "table" and math.random(depth + 2) < 3 then return edit(view[key], copy[key], depth + 1) end
  local text = ({"1", '"s"', "true", "[1,[2]]", '{"k1":{},"k2":[]}', "0.5"})[math.random(6)]
  local new = math.random(2) == 1 and json.decode(text) or plain(json.decode(text))
  local choice = math.random(3)
  if choice == 1 then
    view[key], copy[key] = new, plain(json.decode(text))
  elseif not is_array then
    view[key], copy[key] = nil, nil
  elseif choice == 2 then
    table.insert(view, key, new)
    table.insert(copy, key, plain(json.decode(text)))
  else
    table.remove(view, key)
    table.remove(copy, key)
  end
  assert(#view == #copy)
end
return function(record)
  math.randomseed(record.value.seed)
  local copy = plain(record.value)
  for _ = 1, 300 do edit(record.value, copy, 0) end
  return {record:with(plain(json.decode(json.encode(record.value)))), record:with(plain(record.value)), record:with(copy)}
end
)";

}  // namespace

TEST_CASE("string patterns match as in Lua's own library", "[properties]") {
  Offline ours{"transforms: [lua: s.lua]\nsinks: {o: {type: stdout, format: lines}}",
               {{"s.lua", pattern_probe +
                              "return function(r) r.value = probe(table.unpack(r.value)) end"s}}};
  const Handle<lua_State, lua_close> theirs{luaL_newstate()};
  luaL_openlibs(theirs.get());
  REQUIRE(luaL_dostring(theirs.get(), (pattern_probe + "return probe"s).c_str()) == LUA_OK);

  const Lines items{"a",      "b",     ".",    "%a",  "%D", "%s",   "[ab]", "[^a]",
                    "[a-c1]", "[%d-]", "[]]",  "*",   "+",  "-",    "?",    "(",
                    ")",      "()",    "(a*)", "(.)", "%1", "%b()", "%baa", "%f[%w]",
                    "%f[^a]", "^",     "$",    "%",   "[",  "%.",   "%("};
  std::mt19937 random{20261225};
  for (int round = 0; round < 5000; ++round) {
    std::string subject;
    std::string pattern;
    for (auto i = random() % 9; i > 0; --i) subject += "aaabb1 ().-]"[random() % 12];
    for (auto i = random() % 6; i > 0; --i) pattern += items[random() % items.size()];
    const int init = static_cast<int>(random() % 9) - 3;
    lua_settop(theirs.get(), 1);
    lua_pushvalue(theirs.get(), 1);
    lua_pushstring(theirs.get(), subject.c_str());
    lua_pushstring(theirs.get(), pattern.c_str());
    lua_pushinteger(theirs.get(), init);
    lua_call(theirs.get(), 3, 1);
    const std::string input = fmt::format(R"(["{}","{}",{}])", subject, pattern, init);
    INFO(input);
    REQUIRE(ours(input) == lua_tostring(theirs.get(), -1));
  }
}

TEST_CASE("views stay equal to plain tables under random edits", "[properties]") {
  Offline pipeline{"transforms: [lua: s.lua]", {{"s.lua", edit_probe}}};
  for (int seed = 0; seed < 200; ++seed) {
    INFO("seed " << seed);
    const Lines results = pipeline.run(
        {fmt::format(R"({{"seed":{},"k1":[1,{{"k2":[3]}}],"k2":{{"k3":"x"}},"k3":[]}})", seed)});
    INFO(join(results, "\n"));
    REQUIRE(results.size() == 3);
    REQUIRE(results[0] == results[2]);
    REQUIRE(results[1] == results[2]);
  }
}

}  // namespace penstock
