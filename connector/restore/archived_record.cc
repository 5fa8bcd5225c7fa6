#include "restore/archived_record.h"

#include "base/text.h"

namespace penstock {

Result<> ArchivedRecord::parse(std::string_view line) {
  document_.clear();
  const auto root = document_.parse_record(line);
  if (!root) return fail("is not JSON: {}", root.error());
  const auto number = [&](const char* name) {
    return parse_integer(document_.field_text(*root, name));
  };
  const auto partition = number("partition");
  const auto offset = number("offset");
  const auto timestamp = number("timestamp");
  partition_.topic = document_.field_text(*root, "topic");
  if (partition_.topic.empty() || !partition || !offset || !timestamp || *partition < 0 ||
      *partition > INT32_MAX || *offset < 0 || *offset == INT64_MAX ||
      document_.find(*root, "value") == no_node)
    return fail(
        R"(is not a whole record. Only a file sink with "body: record" writes an archive that can be restored)");
  partition_.number = static_cast<int32_t>(*partition);
  id_ = document_.field_text(*root, "id");

  const auto value = read_value(document_.find(*root, "value"));
  const auto key = value ? read_key(document_.find(*root, "key")) : value;
  if (!key) return std::unexpected(key.error());
  headers_.clear();
  const NodeId headers = document_.find(*root, "headers");
  for (const Member header :
       document_.is(headers, Kind::object) ? document_.members(headers) : Members{}) {
    const auto bytes = read_labelled(header.value, "a header");
    if (!bytes) return std::unexpected(bytes.error());
    headers_.push_back({header.name, *bytes});
  }
  message_ = {&partition_, *offset, *timestamp, *key, *value, headers_};
  return {};
}

Result<NullableBytes> ArchivedRecord::read_value(NodeId node) {
  if (document_.is(node, Kind::null)) return std::nullopt;
  if (formats_.value == Format::json) return read_json(node);
  if (formats_.value == Format::bytes) return read_base64(node, "a value");
  if (document_.is(node, Kind::string)) return document_.text(node);
  return fail(
      "has a value that is not text; give --format the source.format that the archive was written "
      "with");
}

Result<NullableBytes> ArchivedRecord::read_key(NodeId node) {
  if (node == no_node || document_.is(node, Kind::null)) return std::nullopt;
  return formats_.key == Format::json ? read_json(node) : read_labelled(node, "a key");
}

Result<NullableBytes> ArchivedRecord::read_labelled(NodeId node, const char* what) {
  if (document_.is(node, Kind::null)) return std::nullopt;
  if (document_.is(node, Kind::string)) return document_.text(node);
  const NodeId encoded =
      document_.is(node, Kind::object) ? document_.find(node, "base64") : no_node;
  // A step may have given a header or a key any value, which a Kafka sink writes as JSON too.
  return encoded != no_node && document_.members(node).size() == 1 ? read_base64(encoded, what)
                                                                   : read_json(node);
}

Result<NullableBytes> ArchivedRecord::read_base64(NodeId node, const char* what) {
  const auto bytes =
      document_.is(node, Kind::string) ? from_base64(document_.text(node)) : std::nullopt;
  if (bytes) return document_.keep(*bytes);
  return fail(
      "has {} that is not base64; give --format the source.format that the archive was written "
      "with",
      what);
}

Result<NullableBytes> ArchivedRecord::read_json(NodeId node) {
  if (const auto text = document_.verbatim(node)) return *text;
  std::string json;
  if (const auto written = document_.write(node, json); !written)
    return fail("cannot be read: {}", written.error());
  return document_.keep(json);
}

}  // namespace penstock
