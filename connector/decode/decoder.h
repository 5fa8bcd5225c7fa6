#pragma once

#include <cstdint>

#include "base/result.h"
#include "decode/framing.h"
#include "record/record.h"

namespace penstock {

enum class Format : uint8_t { json, text, bytes, registry };

struct Formats {
  Format value = Format::json;
  Format key = Format::text;
};

// A schema is required if its side has the format `registry` and the message has a schema id.
struct Schemas {
  const Schema* value = nullptr;
  const Schema* key = nullptr;
};

// Builds the record in `document`, which points into the message's bytes and the schemas from then
// on. A text key that is not UTF-8 is kept as bytes, since many pipelines never look at the key.
[[nodiscard]] RecordResult<Record> decode(const Message& message, Formats formats, Schemas schemas,
                                          Document& document);

}  // namespace penstock
