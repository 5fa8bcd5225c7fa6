#include "decode/decoder.h"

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
