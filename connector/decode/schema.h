#pragma once

#include <cstdint>
#include <functional>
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
  // A key never is, since a container becomes several records.
  bool may_be_container = false;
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

// The rest is for schemas from files, whose payloads have no framing.

// Each file may use the named types of those before it. A plain value is read by the last file, and
// one in single-object encoding by the file with its fingerprint. A container has its own schema,
// and gives an array of its records.
[[nodiscard]] CompiledSchema compile_avro_files(std::span<const SchemaText> files);
[[nodiscard]] bool is_avro_container(std::string_view bytes);
[[nodiscard]] std::optional<uint64_t> single_object_fingerprint(std::string_view bytes);

// Gives the text of an imported file, if there is one of that name.
using ImportReader = std::function<std::optional<std::string>(const std::string& name)>;

// `file` is a descriptor set, unless its name ends in `.proto`. `message` is a full name, or the
// end of one. It may be empty if the file defines only one message.
[[nodiscard]] CompiledSchema compile_protobuf_file(const SchemaText& file,
                                                   const std::string& message,
                                                   const ImportReader& read_import);

}  // namespace penstock
