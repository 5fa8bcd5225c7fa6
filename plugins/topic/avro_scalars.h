#pragma once

#include <string>

#include "decode/avro_types.h"

// JSON scalars in Avro's binary encoding.
namespace penstock::topic {

void append_avro_long(std::string& out, int64_t value);
void append_avro_bytes(std::string& out, std::string_view bytes);

// How far a value may be from its type.
enum class Fit : uint8_t {
  exact,    // to choose among the branches of a union
  loose,    // also an integer as a float, a number from a string, and text as bytes or the reverse
  literal,  // a default, as a schema spells it: with no logical type, and bytes as code points
};

// Returns false if the type cannot hold the value unchanged. `out` may have grown even then.
// Requires a node that is no container.
[[nodiscard]] bool append_avro_scalar(const avro::Type& type, Document& document, NodeId node,
                                      Fit fit, std::string& out);

}  // namespace penstock::topic
