#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "record/document.h"

namespace penstock {

// A key or a value, without its schema's id.
struct Payload {
  std::string_view bytes;
  // If the schema's id is in a header, this is the rest of that header. Protobuf's message indexes
  // are then there, and not at the start of `bytes`.
  std::optional<std::string_view> header_rest;
};

// A compiled schema, which decodes payloads. Immutable, so any number of threads may share one.
class Schema {
 public:
  virtual ~Schema() = default;

  // Builds the value in `document`, which points into the payload and the schema from then on.
  [[nodiscard]] virtual RecordResult<NodeId> decode(const Payload& payload,
                                                    Document& document) const = 0;
  // For a Debezium change event: the schema of its row, as Kafka Connect's JSON would spell it.
  // Otherwise empty.
  [[nodiscard]] virtual std::string_view row_schema() const { return {}; }
};

struct SchemaText {
  // The name under which other schemas import it.
  std::string name;
  std::string text;
};

using CompiledSchema = Result<std::shared_ptr<const Schema>>;

// Each of `texts` may refer only to those before it. The last one is the schema itself.
[[nodiscard]] CompiledSchema compile_avro(std::span<const SchemaText> texts);
[[nodiscard]] CompiledSchema compile_protobuf(std::span<const SchemaText> texts);
// `type` is the registry's word: AVRO, PROTOBUF or JSON.
[[nodiscard]] CompiledSchema compile_schema(std::string_view type,
                                            std::span<const SchemaText> texts);

}  // namespace penstock
