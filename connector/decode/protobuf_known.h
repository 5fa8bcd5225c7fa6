#pragma once

#include <string_view>

#include "decode/value_builder.h"
#include "record/schema_types.h"

// Only decode/ includes this.
namespace penstock::protobuf {

// Whether a message of this type is replaced by the value of its one field that is set.
[[nodiscard]] bool is_wrapper(std::string_view type);

// The time or decimal that a message of a logical type stands for, given the object of the
// message's fields. Returns that object if the fields are not valid for the type.
[[nodiscard]] NodeId scalar_value(const SchemaType& type, NodeId object, ValueBuilder& values);

}  // namespace penstock::protobuf
