#pragma once

#include <bit>
#include <optional>

#include "transform/lua_context.h"

// Values on their way between a document and Lua.
//
// Containers and records reach Lua as light userdata that hold a number, not an address. They
// cost no allocation, compare equal when they are the same, and are checked on every use.
namespace penstock::lua {

// A raw value is a scalar that a script can only move, so it keeps its spelling and its type.
enum class Tag : uint8_t { null, container, record, raw };

// The name of a field on its way into the document, for messages.
struct Place {
  std::string_view name;
  // From 1, or 0 for a name.
  size_t index = 0;
  const Place* parent = nullptr;
  int depth = 0;
};

inline constexpr uint32_t generation_mask = (1U << 30) - 1;

inline void push_handle(lua_State* lua, Tag tag, uint32_t id) {
  const uint64_t bits = uint64_t{std::to_underlying(tag)} << 62 |
                        uint64_t{context_of(lua).generation & generation_mask} << 32 | id;
  lua_pushlightuserdata(lua, std::bit_cast<void*>(bits));
}

inline void push_null(lua_State* lua) { lua_pushlightuserdata(lua, nullptr); }

inline uint64_t handle_bits(lua_State* lua, int index) {
  return std::bit_cast<uint64_t>(lua_touserdata(lua, index));
}

inline std::optional<Tag> tag_of(lua_State* lua, int index) {
  // No address has the top bits set, so only null takes a second call to tell from other values.
  const uint64_t bits = handle_bits(lua, index);
  if (const auto tag = static_cast<Tag>(bits >> 62); tag != Tag::null) return tag;
  return bits == 0 && lua_islightuserdata(lua, index) ? std::optional{Tag::null} : std::nullopt;
}

inline bool is_view(lua_State* lua, int index) { return tag_of(lua, index) == Tag::container; }

// Whether a plain table has been through `json.array`.
bool is_marked_array(lua_State* lua, int table);

// Each raises if the value is something else, or belongs to an earlier call.
NodeId check_container(lua_State* lua, int index);
Record& check_record(lua_State* lua, int index);

// Null becomes `json.null`.
void push_element(lua_State* lua, NodeId node);
// Null becomes nil.
void push_field(lua_State* lua, NodeId node);
void push_record_field(lua_State* lua, Record& record, Field field);
// Containers become plain tables, which outlive the call.
void push_plain(lua_State* lua, NodeId node);

// A table becomes a foreign node, so that the script's later changes to it are included.
NodeId to_node(lua_State* lua, int index, const Place& place);
// Likewise for a record's value or key, or a header: here a string need not be UTF-8.
NodeId to_root_node(lua_State* lua, int index, const Place& place);

// `node` with every foreign node below it converted. Raises on a cycle. With `keep_foreign`, the
// script's own containers stay as they are and a copy is converted.
NodeId resolve(lua_State* lua, NodeId node, const Place& place, bool keep_foreign = false);

// For a helper that edits a view in place. Converts the script's own tables within it first.
NodeId check_editable(lua_State* lua, int index);

// A number that fits neither an integer nor a float becomes userdata that keeps its digits.
void push_number(lua_State* lua, std::string_view spelling);
std::optional<std::string_view> to_exact_number(lua_State* lua, int index);

}  // namespace penstock::lua
