#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "record/document.h"
#include "record/message.h"

namespace penstock {

enum class Field : uint8_t { value, key, headers, topic, partition, offset, timestamp, id };

inline constexpr auto field_names = std::to_array<std::string_view>(
    {"value", "key", "headers", "topic", "partition", "offset", "timestamp", "id"});

[[nodiscard]] std::optional<Field> field_named(std::string_view name);
[[nodiscard]] constexpr bool is_writable(Field field) { return field <= Field::headers; }

// A decoded message, or one part of it after a split. Its nodes and texts belong to a document.
struct Record {
  const Message* message = nullptr;
  NodeId value = no_node;
  NodeId key = no_node;
  // Built when it is first read.
  NodeId headers = no_node;
  // An object with what a change event said beside its row; see `Change` in lua/penstock.d.lua.
  NodeId change = no_node;
  // A string; see `Schema::row_schema`.
  NodeId row_schema = no_node;
  // Empty, or "2" for a split's second part, or "2-1" after two splits.
  std::string_view part;

  [[nodiscard]] bool is_tombstone() const { return value == no_node; }

  [[nodiscard]] NodeId get(Document& document, Field field);

  // Requires a writable field, and for the headers an object or `no_node`.
  void set(Document& document, Field field, NodeId node);

  // An object with every field, as `body: record` writes it.
  [[nodiscard]] NodeId as_object(Document& document);
};

}  // namespace penstock
