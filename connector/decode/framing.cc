#include "decode/framing.h"

#include "record/typed_values.h"

namespace penstock {
namespace {

// A zero and a number of four bytes, or a one and a GUID.
std::optional<SchemaId> take_id(std::string_view& bytes) {
  if (!bytes.starts_with('\0') && !bytes.starts_with('\1')) return std::nullopt;
  const size_t size = bytes.front() == 0 ? 4 : 16;
  if (bytes.size() <= size) return std::nullopt;
  const SchemaId id{bytes.substr(1, size)};
  // No registry issues a negative id, and its response to one can look like that for a wrong URL.
  if (!id.is_guid() && static_cast<uint8_t>(id.bytes.front()) >= 0x80) return std::nullopt;
  bytes.remove_prefix(1 + size);
  return id;
}

}  // namespace

std::string SchemaId::text() const {
  if (is_guid()) return uuid_text(bytes);
  uint32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return std::to_string(number);
}

std::string_view schema_header_name(Side side) {
  return side == Side::value ? "__value_schema_id" : "__key_schema_id";
}

NullableBytes schema_header(const Message& message, Side side) {
  NullableBytes last;
  for (const Header& header : message.headers) {
    if (header.name == schema_header_name(side)) last = header.value;
  }
  return last;
}

std::optional<Frame> frame_of(const Message& message, Side side) {
  const NullableBytes& bytes = side == Side::value ? message.value : message.key;
  if (!bytes) return std::nullopt;
  const NullableBytes header = schema_header(message, side);
  std::string_view rest = header.value_or(*bytes);
  const auto id = take_id(rest);
  if (!id) return std::nullopt;
  return Frame{*id, header ? Payload{*bytes, rest} : Payload{rest}};
}

}  // namespace penstock
