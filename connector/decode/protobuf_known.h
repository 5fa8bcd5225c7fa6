#pragma once

#include <string_view>

#include "decode/value_builder.h"

// Only decode/ includes this.
namespace penstock::protobuf {

// The plain value that a well-known message stands for, given the object of its fields. Any other
// message, and one whose fields are not the expected ones, stays that object.
[[nodiscard]] NodeId plain_value(std::string_view type, NodeId object, Document& document,
                                 ValueBuilder& values);

}  // namespace penstock::protobuf
