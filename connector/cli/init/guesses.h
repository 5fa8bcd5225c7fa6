#pragma once

#include "record/message.h"

// What a sample of a topic says of it.
namespace penstock::cli {

// The `format` that most of the values have.
[[nodiscard]] std::string guess_format(std::span<const std::shared_ptr<const Chunk>> sample);

// The first field with a name like an id's that all the objects have, each with a value of its own.
[[nodiscard]] std::string guess_id_field(std::span<const std::string> json_values);

}  // namespace penstock::cli
