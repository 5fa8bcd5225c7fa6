// `json.keep` and `json.flatten`, which move and drop fields without making Lua values of them.

#include <array>
#include <bitset>

#include "base/text.h"
#include "transform/lua_values.h"

namespace penstock::lua {
namespace {

// What is wanted of the container is on top of the stack.
void keep_wanted(lua_State* lua, NodeId container) {
  Document& document = *context_of(lua).document;
  luaL_checkstack(lua, 2, nullptr);
  enforce_limits(lua);
  const bool is_array = document.is(container, Kind::array);
  for (size_t i = 0; i < document.members(container).size(); ++i) {
    const Member member = document.members(container)[i];
    if (member.value == no_node) continue;
    if (is_array) {
      lua_pushboolean(lua, 1);
    } else {
      push_text(lua, member.name);
    }
    const bool wants_parts = lua_rawget(lua, -2) == LUA_TTABLE;
    if (wants_parts && document.is_container(member.value) &&
        (is_array || document.counts(container, i))) {
      keep_wanted(lua, member.value);
    } else if (wants_parts || lua_toboolean(lua, -1) == 0) {
      document.replace(container, i, no_node);
    }
    lua_pop(lua, 1);
  }
}

int json_keep(lua_State* lua) {
  luaL_checktype(lua, 2, LUA_TTABLE);
  lua_settop(lua, 2);
  keep_wanted(lua, check_editable(lua, 1));
  return 0;
}

bool is_object_with_fields(const Document& document, NodeId node) {
  return document.is(node, Kind::object) &&
         std::ranges::any_of(document.members(node),
                             [](const Member& each) { return each.value != no_node; });
}

// Tells nearly every new name from those before it, so that it need not be searched for.
class NameFilter {
 public:
  // Returns false only if the name is new.
  bool may_have_seen(std::string_view name) {
    size_t bit = name.size();
    if (!name.empty()) {
      for (const char c : {name.front(), name[name.size() / 2], name.back()})
        bit = bit * 37 + static_cast<unsigned char>(c);
    }
    bit %= seen_.size();
    const bool was_set = seen_[bit];
    seen_[bit] = true;
    return was_set;
  }

 private:
  std::bitset<512> seen_;
};

bool may_repeat_a_name(const Document& document, NodeId object) {
  NameFilter names;
  return std::ranges::any_of(document.members(object),
                             [&](const Member& each) { return names.may_have_seen(each.name); });
}

// Appends the fields to `flat`, with the scratch string before their names. If a name is taken, it
// returns false and leaves that name in the scratch string.
bool lift(lua_State* lua, NodeId object, std::string_view separator, NodeId flat,
          NameFilter& flat_names) {
  Document& document = *context_of(lua).document;
  std::string& name = context_of(lua).scratch;
  const size_t prefix = name.size();
  const bool may_repeat = may_repeat_a_name(document, object);
  for (size_t i = 0; i < document.members(object).size(); ++i) {
    const Member member = document.members(object)[i];
    if (member.value == no_node || (may_repeat && !document.counts(object, i))) continue;
    if (member.spelling != no_node && !is_utf8(member.name))
      luaL_error(lua, "a field's name is not UTF-8: it has half a surrogate pair");
    if (is_object_with_fields(document, member.value)) {
      name.erase(prefix).append(member.name).append(separator);
      if (name.size() > max_value_size) raise_out_of_memory(lua);
      if (!lift(lua, member.value, separator, flat, flat_names)) return false;
      continue;
    }
    const std::string_view flat_name =
        prefix == 0 ? member.name : document.keep(name.erase(prefix).append(member.name));
    if (flat_names.may_have_seen(flat_name) && document.position(flat, flat_name)) {
      name = flat_name;
      return false;
    }
    document.append(flat, flat_name, member.value);
    enforce_limits(lua);
  }
  return true;
}

int json_flatten(lua_State* lua) {
  Context& context = context_of(lua);
  Document& document = *context.document;
  const NodeId object = check_editable(lua, 1);
  const std::string_view separator = check_view(lua, 2);
  luaL_argcheck(lua, document.is(object, Kind::object), 1, "an object is expected");
  luaL_argcheck(lua, is_utf8(separator), 2, "UTF-8 is expected");
  const NodeId flat = document.make(Kind::object);
  context.scratch.clear();
  if (NameFilter flat_names; !lift(lua, object, separator, flat, flat_names)) {
    push_text(lua, context.scratch);
    return 1;
  }
  document.move_members(flat, object);
  return 0;
}

}  // namespace

void open_reshaping(lua_State* lua) {
  lua_getglobal(lua, "json");
  luaL_setfuncs(
      lua, std::to_array<luaL_Reg>({{"keep", json_keep}, {"flatten", json_flatten}, {}}).data(), 0);
  lua_pop(lua, 1);
}

}  // namespace penstock::lua
