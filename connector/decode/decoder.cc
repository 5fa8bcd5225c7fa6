#include "decode/decoder.h"

#include <bit>
#include <cstring>

#include "record/typed_values.h"

namespace penstock {
namespace {

const char* setting_of(Side side) {
  return side == Side::value ? "source.format" : "source.key_format";
}

RecordResult<NodeId> decode_json(const Message& message, Side side, std::string_view bytes,
                                 Document& document) {
  const auto node = document.parse_record(bytes);
  if (node) return *node;
  if (const auto frame = frame_of(message, side)) {
    return refuse("invalid_json",
                  fmt::format("the {} is not JSON, and looks like Avro or Protobuf with schema {} "
                              "of a schema registry; set {}: registry, and source.registry",
                              name_of(side), frame->id.text(), setting_of(side)));
  }
  return refuse("invalid_json",
                fmt::format("the {} is not JSON: {}; correct the producer, or set {}",
                            name_of(side), node.error(), setting_of(side)));
}

RecordResult<NodeId> decode_framed(const Message& message, Side side, std::string_view bytes,
                                   const Schema* schema, Document& document) {
  const auto frame = frame_of(message, side);
  if (!frame && schema_header(message, side)) {
    return refuse("invalid_framing",
                  fmt::format("the header {} holds no valid schema id; correct the producer",
                              schema_header_name(side)));
  }
  if (!frame) {
    return refuse("invalid_framing",
                  fmt::format("the {} does not start with a zero byte and a schema's id; correct "
                              "the producer, or set {}{}",
                              name_of(side), setting_of(side),
                              document.parse_record(bytes) ? ": json, which it looks like" : ""));
  }
  auto node = schema->decode(frame->payload, document);
  if (node) return node;
  return refuse(node.error().type,
                fmt::format("the {} cannot be read by schema {}: {}; correct the producer, or "
                            "check that it uses the same registry",
                            name_of(side), frame->id.text(), node.error().message));
}

RecordResult<NodeId> decode_by_file(const Message& message, Side side, std::string_view bytes,
                                    const Schema& schema, Document& document) {
  auto node = schema.decode({.bytes = bytes, .may_be_container = side == Side::value}, document);
  if (node) return node;
  const auto frame = frame_of(message, side);
  return refuse(
      node.error().type,
      fmt::format("the {} cannot be read: {}; correct the producer or source.{}schema{}",
                  name_of(side), node.error().message, side == Side::key ? "key_" : "",
                  frame ? fmt::format(". If it names schema {} of a registry, set {}: registry",
                                      frame->id.text(), setting_of(side))
                        : ""));
}

template <class Integer>
RecordResult<NodeId> decode_integer_key(std::string_view bytes, LogicalType::Id type,
                                        Document& document) {
  Integer big_endian = 0;
  if (bytes.size() != sizeof big_endian) {
    return refuse(
        "invalid_key",
        fmt::format(
            "the key has {}, but an int{} has {}; correct the producer, or set source.key_format",
            count_of(bytes.size(), "byte"), 8 * sizeof big_endian, sizeof big_endian));
  }
  std::memcpy(&big_endian, &bytes.front(), sizeof big_endian);
  return document.set_type(document.make_number(int64_t{std::byteswap(big_endian)}), {type});
}

RecordResult<NodeId> decode_uuid_key(std::string_view text, Document& document) {
  if (uuid_bytes(text))
    return document.set_type(document.make(Kind::string, text), {LogicalType::Id::uuid});
  return refuse(
      "invalid_key",
      "the key is not the text of a UUID; correct the producer, or set source.key_format");
}

RecordResult<NodeId> decode_side(const Message& message, Side side, Format format,
                                 const Schema* schema, Document& document) {
  const NullableBytes& bytes = side == Side::value ? message.value : message.key;
  if (!bytes) return no_node;
  if (bytes->size() > max_value_size) {
    return refuse("record_too_large",
                  fmt::format("the {} has {}, more than the limit of {}", name_of(side),
                              count_of(bytes->size(), "byte"), format_size(max_value_size)));
  }
  if (format == Format::json) return decode_json(message, side, *bytes, document);
  if (format == Format::registry) return decode_framed(message, side, *bytes, schema, document);
  if (format == Format::avro || format == Format::protobuf)
    return decode_by_file(message, side, *bytes, *schema, document);
  if (format == Format::int32)
    return decode_integer_key<int32_t>(*bytes, LogicalType::Id::int32, document);
  if (format == Format::int64)
    return decode_integer_key<int64_t>(*bytes, LogicalType::Id::int64, document);
  if (format == Format::uuid) return decode_uuid_key(*bytes, document);
  if (format == Format::bytes) return document.make(Kind::bytes, *bytes);
  const NodeId node = document.make_text_or_bytes(*bytes);
  if (side == Side::key || document.kind(node) == Kind::string) return node;
  return refuse("invalid_text", "the value is not UTF-8; for binary data set source.format: bytes");
}

}  // namespace

RecordResult<Record> decode(const Message& message, Formats formats, Schemas schemas,
                            Document& document) {
  auto value = decode_side(message, Side::value, formats.value, schemas.value, document);
  if (!value) return std::unexpected(std::move(value.error()));
  auto key = decode_side(message, Side::key, formats.key, schemas.key, document);
  if (!key) return std::unexpected(std::move(key.error()));
  Record record{.message = &message, .value = *value, .key = *key};
  if (schemas.value != nullptr && !schemas.value->row_schema().empty())
    record.row_schema = document.make(Kind::string, schemas.value->row_schema());
  return record;
}

}  // namespace penstock
