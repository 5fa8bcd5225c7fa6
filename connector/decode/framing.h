#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "decode/schema.h"
#include "record/message.h"

// How Confluent's serializers record which schema they used.
namespace penstock {

enum class Side : uint8_t { value, key };

// "value" or "key", as in the names of subjects and headers.
[[nodiscard]] constexpr const char* name_of(Side side) {
  return side == Side::value ? "value" : "key";
}

// A number, which is unique within a context of a registry, or a GUID. Points into the message.
struct SchemaId {
  [[nodiscard]] bool is_guid() const { return bytes.size() == 16; }
  // As the registry spells it.
  [[nodiscard]] std::string text() const;

  std::string_view bytes;
};

struct Frame {
  SchemaId id;
  Payload payload;
};

// The header that may hold the schema's id.
[[nodiscard]] std::string_view schema_header_name(Side side);
// The value of that header. If there are several, the last one is used.
[[nodiscard]] NullableBytes schema_header(const Message& message, Side side);

// Reads the schema's id from that header if there is one, and otherwise from the start of the key
// or value. Empty if the key or value is null, or has no id.
[[nodiscard]] std::optional<Frame> frame_of(const Message& message, Side side);

}  // namespace penstock
