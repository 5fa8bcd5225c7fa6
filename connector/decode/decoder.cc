#include "decode/decoder.h"

namespace penstock {
namespace {

RecordResult<NodeId> decode_field(const NullableBytes& bytes, Format format, Field field,
                                  Document& document) {
  if (!bytes) return no_node;
  const bool is_key = field == Field::key;
  const char* name = is_key ? "key" : "value";
  const char* setting = is_key ? "source.key_format" : "source.format";
  if (bytes->size() > max_value_size) {
    return refuse("record_too_large",
                  fmt::format("the {} has {}, more than the limit of {}", name,
                              count_of(bytes->size(), "byte"), format_size(max_value_size)));
  }
  if (format == Format::bytes) return document.make(Kind::bytes, *bytes);
  if (format == Format::text) {
    const NodeId node = document.make_text_or_bytes(*bytes);
    if (is_key || document.kind(node) == Kind::string) return node;
    return refuse("invalid_text",
                  "the value is not UTF-8; for binary data set source.format: bytes");
  }
  const auto node = document.parse(*bytes);
  if (node) return *node;
  return refuse("invalid_json",
                fmt::format("the {} is not JSON: {}; correct the producer, or set {}", name,
                            node.error(), setting));
}

}  // namespace

RecordResult<Record> decode(const Message& message, Formats formats, Document& document) {
  auto value = decode_field(message.value, formats.value, Field::value, document);
  if (!value) return std::unexpected(std::move(value.error()));
  auto key = decode_field(message.key, formats.key, Field::key, document);
  if (!key) return std::unexpected(std::move(key.error()));
  return Record{.message = &message, .value = *value, .key = *key};
}

}  // namespace penstock
