#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "decode/schema.h"

// An Avro schema as a table of types. Only decode/ includes this.
namespace penstock::avro {

// In the order of `primitive_names`, as far as that goes.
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

enum class Meaning : uint8_t {
  plain,
  decimal,
  big_decimal,     // bytes that hold their own scale
  scaled_decimal,  // a record of the scale and the bytes
  uuid,
  date,
  time_of_day,
  instant,
  local_time,
  duration,
};

struct Type {
  Form form = Form::null;
  Meaning meaning = Meaning::plain;
  // After the point, of a decimal or of a time's seconds.
  int digits = 0;
  // Of a fixed.
  size_t size = 0;
  // The positions in the table of the fields' types, the branches, or the one type of the items.
  std::vector<size_t> children;
  // Of the fields, or the symbols.
  std::vector<std::string> names;
};

struct Types {
  std::vector<Type> table;
  size_t root = 0;
};

// As `compile_avro` takes them. No union in the result has a union as a branch.
[[nodiscard]] Result<Types> read_types(std::span<const SchemaText> texts);

}  // namespace penstock::avro
