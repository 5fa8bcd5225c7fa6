#pragma once

#include <cstdint>

#include "base/result.h"
#include "decode/framing.h"
#include "record/record.h"

namespace penstock {

// The last three are only for keys, as Java's serializers write them.
enum class Format : uint8_t { json, text, bytes, registry, avro, protobuf, int32, int64, uuid };

// Whether people and archives cannot write the format as it is, and give its values as JSON.
[[nodiscard]] constexpr bool is_given_as_json(Format format) {
  return format >= Format::registry && format != Format::uuid;
}

struct Formats {
  Format value = Format::json;
  Format key = Format::text;
  // The bytes of an integer key in the source's topics, or 0. It stays when `key` is replaced.
  size_t key_width = 0;
};

// A schema is required if its side has the format `avro` or `protobuf`, or `registry` and a schema
// id in the message.
struct Schemas {
  const Schema* value = nullptr;
  const Schema* key = nullptr;
};

// Builds the record in `document`, which points into the message's bytes and the schemas from then
// on. A text key that is not UTF-8 is kept as bytes, since many pipelines never look at the key.
[[nodiscard]] RecordResult<Record> decode(const Message& message, Formats formats, Schemas schemas,
                                          Document& document);

// Whether decode() gives an array of several records for the message's value.
[[nodiscard]] inline bool holds_records(const Message& message, Formats formats) {
  return formats.value == Format::avro && is_avro_container(message.value.value_or(""));
}

}  // namespace penstock
