#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "decode/schema.h"
#include "record/record.h"

namespace penstock {

enum class Format : uint8_t { json, text, bytes, registry };

struct Formats {
  Format value = Format::json;
  Format key = Format::text;
};

// The id of the schema that Confluent's wire format starts with. Empty for any other bytes.
[[nodiscard]] std::optional<uint32_t> schema_id_of(const NullableBytes& bytes);

// Each is needed where the format is `registry` and the bytes name a schema.
struct Schemas {
  const Schema* value = nullptr;
  const Schema* key = nullptr;
};

// Builds the record in `document`, which points into the message's bytes and the schemas from then
// on. A text key that is not UTF-8 is kept as bytes, since many pipelines never look at the key.
[[nodiscard]] RecordResult<Record> decode(const Message& message, Formats formats, Schemas schemas,
                                          Document& document);

}  // namespace penstock
