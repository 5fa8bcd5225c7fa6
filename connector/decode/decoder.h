#pragma once

#include <cstdint>

#include "base/result.h"
#include "record/record.h"

namespace penstock {

enum class Format : uint8_t { json, text, bytes };

struct Formats {
  Format value = Format::json;
  Format key = Format::text;
};

// Builds the record in `document`, which points into the message's bytes from then on.
// A text key that is not UTF-8 is kept as bytes, since many pipelines never look at the key.
[[nodiscard]] RecordResult<Record> decode(const Message& message, Formats formats,
                                          Document& document);

}  // namespace penstock
