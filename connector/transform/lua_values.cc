#include "transform/lua_values.h"

#include <cmath>

#include "base/text.h"

namespace penstock::lua {
namespace {

uint32_t check_handle(lua_State* lua, int index, Tag tag, size_t count) {
  const uint64_t bits = handle_bits(lua, index);
  if (static_cast<Tag>(bits >> 62) != tag)
    luaL_typeerror(lua, index, tag == Tag::record ? "record" : "table");
  const auto id = static_cast<uint32_t>(bits);
  if (((bits >> 32) & generation_mask) != (context_of(lua).generation & generation_mask) ||
      id >= count) {
    luaL_error(lua, "this table belongs to an earlier record; keep plain values between calls");
  }
  return id;
}

void append_place(std::string& out, const Place& place) {
  if (place.parent != nullptr) append_place(out, *place.parent);
  if (out.size() > 200) return;
  if (place.index > 0) {
    fmt::format_to(std::back_inserter(out), "[{}]", place.index);
  } else {
    out.append(place.parent != nullptr ? "." : "").append(place.name);
  }
}

NodeId raise_at(lua_State* lua, const Place& place, const char* problem, const char* detail = "") {
  std::string& name = context_of(lua).scratch;
  name.clear();
  append_place(name, place);
  luaL_error(lua, R"(field "%s" %s%s)", name.c_str(), problem, detail);
  return no_node;
}

Place below(lua_State* lua, const Place& parent, std::string_view name, size_t index) {
  if (parent.depth >= max_json_depth) {
    raise_at(lua, parent, "contains itself, or is nested too deeply for JSON");
  }
  enforce_limits(lua);
  return {.name = name, .index = index, .parent = &parent, .depth = parent.depth + 1};
}

NodeId make_foreign(lua_State* lua, int index) {
  Context& context = context_of(lua);
  index = lua_absindex(lua, index);
  if (!context.has_foreign) {
    lua_newtable(lua);
    lua_rawseti(lua, LUA_REGISTRYINDEX, foreign_tables);
    context.has_foreign = true;
  }
  const NodeId node = context.document->make(Kind::foreign);
  lua_rawgeti(lua, LUA_REGISTRYINDEX, foreign_tables);
  lua_pushvalue(lua, index);
  lua_rawseti(lua, -2, node);
  lua_pop(lua, 1);
  return node;
}

// The length of a table that is an array, or nothing for an object.
std::optional<size_t> array_length(lua_State* lua, int table, const Place& place) {
  size_t names = 0;
  size_t elements = 0;
  size_t highest = 0;
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    if (lua_type(lua, -2) == LUA_TSTRING) {
      ++names;
    } else if (lua_isinteger(lua, -2) != 0 && lua_tointeger(lua, -2) > 0) {
      ++elements;
      highest = std::max(highest, static_cast<size_t>(lua_tointeger(lua, -2)));
    } else {
      raise_at(lua, place, "has a key that JSON cannot hold; use strings, or 1 to n");
    }
  }
  if ((names > 0 && elements > 0) || highest > 2 * elements + 8) {
    raise_at(lua, place, "is neither an object nor an array; use only strings as keys, or 1 to n");
  }
  const bool is_array = elements > 0 || (names == 0 && is_marked_array(lua, table));
  return is_array ? std::optional{highest} : std::nullopt;
}

NodeId convert_table(lua_State* lua, const Place& place, bool keep_foreign);

// Converts the value on top of the stack, all the way down.
NodeId convert_top(lua_State* lua, const Place& place, bool keep_foreign) {
  if (lua_istable(lua, -1)) return convert_table(lua, place, keep_foreign);
  return resolve(lua, to_node(lua, -1, place), place, keep_foreign);
}

NodeId convert_table(lua_State* lua, const Place& place, bool keep_foreign) {
  Document& document = *context_of(lua).document;
  luaL_checkstack(lua, 8, nullptr);
  const int table = lua_gettop(lua);
  if (const auto length = array_length(lua, table, place)) {
    const NodeId array = document.make(Kind::array);
    for (size_t i = 1; i <= *length; ++i) {
      lua_rawgeti(lua, table, static_cast<lua_Integer>(i));
      document.append(array, {}, convert_top(lua, below(lua, place, {}, i), keep_foreign));
      lua_pop(lua, 1);
    }
    return array;
  }
  const NodeId object = document.make(Kind::object);
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    const std::string_view name = document.keep(to_view(lua, -2));
    if (!is_utf8(name)) raise_at(lua, place, "has a key that is not UTF-8");
    document.append(object, name, convert_top(lua, below(lua, place, name, 0), keep_foreign));
  }
  // Lua's own order changes from run to run, and a redelivery should give the same bytes.
  document.sort_by_name(object);
  return object;
}

}  // namespace

bool is_marked_array(lua_State* lua, int table) {
  if (lua_getmetatable(lua, table) == 0) return false;
  lua_rawgeti(lua, LUA_REGISTRYINDEX, array_metatable);
  const bool marked = lua_rawequal(lua, -1, -2) != 0;
  lua_pop(lua, 2);
  return marked;
}

NodeId check_container(lua_State* lua, int index) {
  return check_handle(lua, index, Tag::container, context_of(lua).document->node_count());
}

Record& check_record(lua_State* lua, int index) {
  auto& records = context_of(lua).records;
  return records[check_handle(lua, index, Tag::record, records.size())];
}

void push_element(lua_State* lua, NodeId node) {
  if (node == no_node) return lua_pushnil(lua);
  Document& document = *context_of(lua).document;
  switch (document.kind(node)) {
    case Kind::null:
      return push_null(lua);
    case Kind::boolean:
      return lua_pushboolean(lua, document.is_true(node) ? 1 : 0);
    case Kind::number:
      return push_number(lua, document.text(node));
    case Kind::string:
    case Kind::bytes:
      return push_text(lua, document.text(node));
    case Kind::array:
    case Kind::object:
      return push_handle(lua, Tag::container, node);
    case Kind::foreign:
      lua_rawgeti(lua, LUA_REGISTRYINDEX, foreign_tables);
      lua_rawgeti(lua, -1, node);
      return lua_remove(lua, -2);
  }
}

void push_field(lua_State* lua, NodeId node) {
  push_element(lua, context_of(lua).document->is(node, Kind::null) ? no_node : node);
}

void push_record_field(lua_State* lua, Record& record, Field field) {
  push_field(lua, record.get(*context_of(lua).document, field));
}

void push_plain(lua_State* lua, NodeId node) {
  Document& document = *context_of(lua).document;
  if (!document.is_container(node)) return push_element(lua, node);
  luaL_checkstack(lua, 4, nullptr);
  lua_newtable(lua);
  const bool is_array = document.kind(node) == Kind::array;
  if (is_array) {
    lua_rawgeti(lua, LUA_REGISTRYINDEX, array_metatable);
    lua_setmetatable(lua, -2);
  }
  lua_Integer position = 0;
  for (const Member& member : document.members(node)) {
    if (is_array) {
      lua_pushinteger(lua, ++position);
    } else {
      push_text(lua, member.name);
    }
    push_plain(lua, !is_array && document.is(member.value, Kind::null) ? no_node : member.value);
    lua_rawset(lua, -3);
  }
}

NodeId to_node(lua_State* lua, int index, const Place& place) {
  Context& context = context_of(lua);
  Document& document = *context.document;
  enforce_limits(lua);
  switch (lua_type(lua, index)) {
    case LUA_TNIL:
      return no_node;
    case LUA_TBOOLEAN:
      return document.make_boolean(lua_toboolean(lua, index) != 0);
    case LUA_TNUMBER:
      if (lua_isinteger(lua, index) != 0)
        return document.make_number(int64_t{lua_tointeger(lua, index)});
      if (std::isfinite(lua_tonumber(lua, index)))
        return document.make_number(lua_tonumber(lua, index));
      return raise_at(lua, place, "would be NaN or infinite, which JSON cannot hold",
                      "; is there a division by zero?");
    case LUA_TSTRING:
      if (is_utf8(to_view(lua, index)))
        return document.make(Kind::string, document.keep(to_view(lua, index)));
      return raise_at(lua, place, "would not be UTF-8, which JSON cannot hold",
                      "; cut text at utf8.offset, not inside a character");
    case LUA_TTABLE:
      context.has_links = true;
      return make_foreign(lua, index);
    default:
      break;
  }
  if (tag_of(lua, index) == Tag::null) return document.make_null();
  if (tag_of(lua, index) == Tag::raw)
    return check_handle(lua, index, Tag::raw, document.node_count());
  if (tag_of(lua, index) == Tag::record) {
    context.has_links = context.has_aliases = true;
    return check_record(lua, index).as_object(document);
  }
  if (is_view(lua, index)) {
    context.has_links = context.has_aliases = true;
    return check_container(lua, index);
  }
  if (const auto digits = to_exact_number(lua, index)) {
    return document.make(Kind::number, document.keep(*digits));
  }
  return raise_at(lua, place, "cannot hold a ", luaL_typename(lua, index));
}

NodeId to_root_node(lua_State* lua, int index, const Place& place) {
  if (lua_type(lua, index) != LUA_TSTRING) return to_node(lua, index, place);
  enforce_limits(lua);
  Document& document = *context_of(lua).document;
  return document.make_text_or_bytes(document.keep(to_view(lua, index)));
}

NodeId resolve(lua_State* lua, NodeId node, const Place& place, bool keep_foreign) {
  Document& document = *context_of(lua).document;
  if (document.is(node, Kind::foreign)) {
    luaL_checkstack(lua, 2, nullptr);
    push_element(lua, node);
    const NodeId converted = convert_table(lua, place, keep_foreign);
    lua_pop(lua, 1);
    return converted;
  }
  if (!document.is_container(node) || !document.is_edited(node)) return node;
  const bool is_array = document.kind(node) == Kind::array;
  const NodeId result = keep_foreign ? document.make(document.kind(node)) : node;
  for (size_t i = 0; i < document.members(node).size(); ++i) {
    const Member member = document.members(node)[i];
    const NodeId value = resolve(
        lua, member.value, below(lua, place, member.name, is_array ? i + 1 : 0), keep_foreign);
    if (keep_foreign) {
      document.append(result, member.name, value);
    } else if (value != member.value) {
      document.replace(node, i, value);
    }
  }
  return result;
}

NodeId check_editable(lua_State* lua, int index) {
  check_may_edit(lua);
  const NodeId container = check_container(lua, index);
  return context_of(lua).has_links ? resolve(lua, container, {.name = "(argument)"}) : container;
}

}  // namespace penstock::lua
