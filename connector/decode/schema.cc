#include "decode/schema.h"

namespace penstock {
namespace {

// The producer has checked the value against its schema, and reading it needs none.
class JsonSchema final : public Schema {
 public:
  RecordResult<NodeId> decode(const Payload& payload, Document& document) const override {
    const auto node = document.parse_record(payload.bytes);
    if (!node) return refuse("invalid_json", node.error());
    return *node;
  }
};

}  // namespace

CompiledSchema compile_schema(std::string_view type, std::span<const SchemaText> texts) {
  if (type == "AVRO") return compile_avro(texts);
  if (type == "PROTOBUF") return compile_protobuf(texts);
  if (type == "JSON") return std::make_shared<JsonSchema>();
  return fail("its type is {}, and Penstock reads AVRO, PROTOBUF and JSON", type);
}

}  // namespace penstock
