#pragma once

#include <string_view>

#include "decode/value_builder.h"

// Only decode/ includes this.
namespace penstock::protobuf {

// Whether messages of this type stand for their one field that is set.
[[nodiscard]] bool is_wrapper(std::string_view type);

// Whether they stand for a time or a number.
[[nodiscard]] bool is_scalar(std::string_view type);
// That value, given the object of a message's fields. It is the object if they make none.
[[nodiscard]] NodeId scalar_value(std::string_view type, NodeId object, ValueBuilder& values);

}  // namespace penstock::protobuf
