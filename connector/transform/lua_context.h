#pragma once

#include <algorithm>
#include <cstdint>
#include <lua.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "record/record.h"
#include "transform/connect_schema.h"
#include "transform/script_log.h"
#include "transform/script_timer.h"

// What the C functions behind a script share. Only transform/ includes this.
//
// Lua raises errors with longjmp, past destructors. So a function that Lua calls holds no owning
// local across a call into Lua, and keeps longer-lived text in `scratch`.
namespace penstock::lua {

struct Context {
  Document* document = nullptr;
  ScriptLog* log = nullptr;
  ScriptTimer* timer = nullptr;
  // The running call's record, then the copies that it has made.
  std::vector<Record> records;
  // Changes with every call, which invalidates the previous call's views.
  uint32_t generation = 0;
  bool in_expression = false;
  // The running call has put tables of its own into the document.
  bool has_foreign = false;
  // The running call has put a container into the document, which may have made a cycle.
  bool has_links = false;
  // One of those containers was a view, so it may now be in two places.
  bool has_aliases = false;

  size_t memory_limit = 0;
  size_t lua_memory = 0;
  // The document's size when the running call began.
  size_t document_memory = 0;
  bool out_of_memory = false;

  std::string scratch;
  ConnectSchemas connect_schemas;
  // See `Sandbox::modules_fingerprint`.
  std::string modules_fingerprint;

  // How large the document may grow in the running call.
  [[nodiscard]] size_t document_limit() const {
    return document_memory + memory_limit - std::min(lua_memory, memory_limit);
  }
};

// Fixed places in Lua's registry.
enum RegistrySlot : uint8_t {
  foreign_tables = 16,
  array_metatable,
  nil_metatable,
  first_function,
};

inline Context& context_of(lua_State* lua) {
  return **static_cast<Context**>(lua_getextraspace(lua));
}

inline std::string_view to_view(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return {text, size};
}

inline std::string_view check_view(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = luaL_checklstring(lua, index, &size);
  return {text, size};
}

inline void push_text(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

inline int raise_out_of_memory(lua_State* lua) {
  context_of(lua).out_of_memory = true;
  return luaL_error(lua, "");
}

// For C loops, and wherever the document has grown: raises if the call is past a limit.
inline void enforce_limits(lua_State* lua) {
  const Context& context = context_of(lua);
  if (context.timer->overdue()) luaL_error(lua, "");
  if (context.out_of_memory ||
      context.document->memory() + context.records.size() * sizeof(Record) >
          context.document_limit()) {
    raise_out_of_memory(lua);
  }
}

// Sinks share a record, so one's expression must not change what the next one gets.
inline void check_may_edit(lua_State* lua) {
  if (context_of(lua).in_expression)
    luaL_error(lua, "an expression cannot change the record; use a script");
}

// Each adds one part of the scripts' API to the state.
void open_views(lua_State* lua);
void open_exact_numbers(lua_State* lua);
void open_base(lua_State* lua);
void open_tables(lua_State* lua);
void open_patterns(lua_State* lua);
void open_helpers(lua_State* lua);
void open_raw(lua_State* lua);
void open_paths(lua_State* lua);
void open_reshaping(lua_State* lua);
void open_connect(lua_State* lua);
void open_time(lua_State* lua);
void open_hashes(lua_State* lua);

inline void add_library(lua_State* lua, const char* name, const luaL_Reg* functions) {
  lua_newtable(lua);
  luaL_setfuncs(lua, functions, 0);
  lua_setglobal(lua, name);
}

// Pushes a fresh copy of the globals, with a `require` for the modules in `folder`.
void push_environment(lua_State* lua, const char* folder);

// Replaces each named function of the library with a closure over the original.
void wrap_functions(lua_State* lua, const char* library, const luaL_Reg* functions);

// In such a closure: calls the original with all the arguments.
inline int call_original(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

}  // namespace penstock::lua
