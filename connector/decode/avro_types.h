#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "decode/schema.h"
#include "record/schema_types.h"

// An Avro schema as a table of types.
namespace penstock::avro {

// The primitive forms come first, in the order of `primitive_names`.
enum class Form : uint8_t {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  fixed,
  enumeration,
  array,
  map,
  record,
  choice,  // a union
};

struct Type {
  Form form = Form::null;
  // Empty if the schema names no logical type that fits the form.
  std::optional<TypeEncoding> encoding;
  LogicalType logical;
  // As the schema spells it.
  std::string_view logical_name;
  // The scale of `unscaled_bytes`, which may be more than `logical` can hold.
  int scale = 0;
  // The size of a fixed.
  size_t size = 0;
  // The positions in the table of the fields' types, the branches, or the one type of the items.
  std::vector<size_t> children;
  // The names of a record's fields, or an enum's symbols.
  std::vector<std::string> names;
  // For each field of a record: its default as JSON, or empty.
  std::vector<std::string> defaults;
  // The full name of a record, an enum or a fixed.
  std::string name;
  // What Kafka Connect's converter has noted of its own schema. Each may be empty.
  std::string connect_type;
  std::string connect_name;
  // JSON.
  std::string connect_parameters;
};

struct Types {
  std::vector<Type> table;
  size_t root = 0;
};

// `texts` is as for `compile_avro`. No union in the result has a union as a branch.
[[nodiscard]] Result<Types> read_types(std::span<const SchemaText> texts);

// As a schema spells it, such as `long` or `record`.
[[nodiscard]] std::string_view name_of(Form form);

// The CRC-64-AVRO of the schema's parsing canonical form, by which single-object encoding names it.
[[nodiscard]] uint64_t fingerprint_of(const Types& types);

// See `Schema::row_schema`.
[[nodiscard]] std::string row_schema_of(const Types& types);

}  // namespace penstock::avro
