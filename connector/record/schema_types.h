#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "record/logical_type.h"

// The one table from the type names of each schema language to logical types.
namespace penstock {

// Where a schema has the name.
enum class TypeNameSource : uint8_t {
  avro,               // `logicalType`
  connect,            // `name` in Kafka Connect's JSON schemas, and `connect.name` in Avro
  connect_primitive,  // `type` in Kafka Connect's JSON schemas
  protobuf,           // the full name of a message
};

// How a payload holds a value of the type.
enum class TypeEncoding : uint8_t {
  number,          // the value itself
  text,            // likewise
  bytes,           // likewise
  count32,         // a count of days, or of the units that the type's scale gives
  count64,         // likewise
  unscaled_bytes,  // a big-endian integer; the schema has the scale and the precision
  scaled_bytes,    // bytes that hold such an integer and then its scale
  scaled_record,   // a record of such an integer, `value`, and its `scale`
  uuid_bytes,      // 16 bytes
  interval_bytes,  // 12 bytes: months, days and milliseconds
  time_fields,     // a record with a field for each unit, such as `seconds` and `nanos`
};

struct SchemaType {
  TypeNameSource source;
  std::string_view name;
  TypeEncoding encoding;
  LogicalType type;
};

// One entry for each encoding that the name can have. Empty for an unknown name.
[[nodiscard]] std::span<const SchemaType> find_schema_types(TypeNameSource source,
                                                            std::string_view name);

}  // namespace penstock
