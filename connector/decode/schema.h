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
  // Where the id is in a header: the rest of that header. Protobuf's message indexes are then
  // there, and not at the start of `bytes`.
  std::optional<std::string_view> header_rest;
};

// What a producer wrote its payloads by. Immutable, so any number of threads may share one.
class Schema {
 public:
  virtual ~Schema() = default;

  // Builds the value in `document`, which points into the payload and the schema from then on.
  [[nodiscard]] virtual RecordResult<NodeId> decode(const Payload& payload,
                                                    Document& document) const = 0;
};

struct SchemaText {
  // What other schemas import it as.
  std::string name;
  std::string text;
};

using CompiledSchema = Result<std::shared_ptr<const Schema>>;

// In each, a text refers only to those before it, and the last is the schema itself.
[[nodiscard]] CompiledSchema compile_avro(std::span<const SchemaText> texts);
[[nodiscard]] CompiledSchema compile_protobuf(std::span<const SchemaText> texts);
// `type` is the registry's word: AVRO, PROTOBUF or JSON.
[[nodiscard]] CompiledSchema compile_schema(std::string_view type,
                                            std::span<const SchemaText> texts);

}  // namespace penstock
