#include "transform/lua_results.h"

#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

constexpr auto writable_fields =
    std::to_array<std::pair<NodeId Record::*, std::string_view>>({{&Record::value, "value"},
                                                                  {&Record::key, "key"},
                                                                  {&Record::headers, "headers"},
                                                                  {&Record::change, "change"}});

// A later step must be able to edit one place alone, so where containers may be shared, within
// the record or with another part, they are copied.
Record resolved(lua_State* lua, Record record, bool is_part = false) {
  Context& context = context_of(lua);
  for (const auto& [field, name] : writable_fields) {
    if (context.has_links) record.*field = resolve(lua, record.*field, {.name = name});
    if (!is_part && !context.has_aliases) continue;
    const auto copy = context.document->clone(record.*field, context.document_limit());
    if (!copy) raise_out_of_memory(lua);
    record.*field = copy.value_or(no_node);
  }
  return record;
}

Record as_part(lua_State* lua, Record record, lua_Integer number) {
  Context& context = context_of(lua);
  record = resolved(lua, record, true);
  context.scratch = fmt::format("{}{}{}", record.part, record.part.empty() ? "" : "-", number);
  record.part = context.document->keep(context.scratch);
  enforce_limits(lua);
  return record;
}

void raise_unexpected(lua_State* lua, const char* what) {
  luaL_error(lua,
             "the script returned %s; return the record or nothing to keep it, false to drop it, "
             "or a list of record:with(value) to split it",
             what);
}

void collect_parts(lua_State* lua, std::vector<Record>& out) {
  const int list = lua_gettop(lua);
  const auto length = static_cast<lua_Integer>(lua_rawlen(lua, list));
  lua_Integer entries = 0;
  for (lua_pushnil(lua); lua_next(lua, list) != 0; lua_pop(lua, 1)) ++entries;
  if (entries != length) raise_unexpected(lua, "a table that is not a list");
  for (lua_Integer number = 1; number <= length; ++number) {
    lua_rawgeti(lua, list, number);
    if (tag_of(lua, -1) != Tag::record)
      raise_unexpected(lua, "a list with an element that is not a record");
    out.push_back(as_part(lua, check_record(lua, -1), number));
    lua_pop(lua, 1);
  }
}

}  // namespace

void collect_records(lua_State* lua, std::vector<Record>& out) {
  if (lua_isnil(lua, -1)) return out.push_back(resolved(lua, context_of(lua).records.front()));
  if (tag_of(lua, -1) == Tag::record) return out.push_back(resolved(lua, check_record(lua, -1)));
  if (lua_istable(lua, -1)) return collect_parts(lua, out);
  if (lua_isboolean(lua, -1)) {
    if (lua_toboolean(lua, -1) != 0) raise_unexpected(lua, "true");
    return;
  }
  raise_unexpected(
      lua, tag_of(lua, -1) ? "a JSON value" : lua_pushfstring(lua, "a %s", luaL_typename(lua, -1)));
}

}  // namespace penstock::lua
