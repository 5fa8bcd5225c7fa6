#include "decode/decoder.h"

namespace penstock {
namespace {

// A zero, and the schema's id.
constexpr size_t frame_size = 5;

struct Part {
  const char* name;
  const char* setting;
  bool is_key;
};

RecordResult<NodeId> decode_json(std::string_view bytes, const Part& part, Document& document) {
  const auto node = document.parse(bytes);
  if (node) return *node;
  if (const auto id = schema_id_of(bytes)) {
    return refuse("invalid_json",
                  fmt::format("the {} is not JSON, and looks like Avro or Protobuf with schema {} "
                              "of a schema registry; set {}: registry, and source.registry",
                              part.name, *id, part.setting));
  }
  return refuse("invalid_json",
                fmt::format("the {} is not JSON: {}; correct the producer, or set {}", part.name,
                            node.error(), part.setting));
}

RecordResult<NodeId> decode_framed(std::string_view bytes, const Schema* schema, const Part& part,
                                   Document& document) {
  const auto id = schema_id_of(bytes);
  if (!id) {
    return refuse("invalid_framing",
                  fmt::format("the {} does not start with a zero byte and a schema's id; correct "
                              "the producer, or set {}{}",
                              part.name, part.setting,
                              document.parse(bytes) ? ": json, which it looks like" : ""));
  }
  auto node = schema->decode(bytes.substr(frame_size), document);
  if (node) return node;
  return refuse(node.error().type,
                fmt::format("the {} cannot be read by schema {}: {}; correct the producer, or "
                            "check that it uses the same registry",
                            part.name, *id, node.error().message));
}

RecordResult<NodeId> decode_part(const NullableBytes& bytes, Format format, const Schema* schema,
                                 const Part& part, Document& document) {
  if (!bytes) return no_node;
  if (bytes->size() > max_value_size) {
    return refuse("record_too_large",
                  fmt::format("the {} has {}, more than the limit of {}", part.name,
                              count_of(bytes->size(), "byte"), format_size(max_value_size)));
  }
  if (format == Format::json) return decode_json(*bytes, part, document);
  if (format == Format::registry) return decode_framed(*bytes, schema, part, document);
  if (format == Format::bytes) return document.make(Kind::bytes, *bytes);
  const NodeId node = document.make_text_or_bytes(*bytes);
  if (part.is_key || document.kind(node) == Kind::string) return node;
  return refuse("invalid_text", "the value is not UTF-8; for binary data set source.format: bytes");
}

}  // namespace

std::optional<uint32_t> schema_id_of(const NullableBytes& bytes) {
  if (!bytes || bytes->size() < frame_size || bytes->front() != 0) return std::nullopt;
  uint32_t id = 0;
  for (const char byte : bytes->substr(1, frame_size - 1))
    id = id << 8 | static_cast<uint8_t>(byte);
  return id;
}

RecordResult<Record> decode(const Message& message, Formats formats, Schemas schemas,
                            Document& document) {
  auto value = decode_part(message.value, formats.value, schemas.value,
                           {"value", "source.format", false}, document);
  if (!value) return std::unexpected(std::move(value.error()));
  auto key = decode_part(message.key, formats.key, schemas.key, {"key", "source.key_format", true},
                         document);
  if (!key) return std::unexpected(std::move(key.error()));
  return Record{.message = &message, .value = *value, .key = *key};
}

}  // namespace penstock
