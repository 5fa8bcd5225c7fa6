#pragma once

#include "record/message.h"

// What a sample of a topic says of it.
namespace penstock::cli {

// As the keys under `source` spell them.
struct FormatGuesses {
  std::string value = "bytes";
  std::string key = "text";
  // Sentences about what the sample cannot tell.
  std::vector<std::string> doubts;
};

// The formats that most of the records have. `schema_file` is the operator's, or empty.
[[nodiscard]] FormatGuesses guess_formats(std::span<const std::shared_ptr<const Chunk>> sample,
                                          const std::string& schema_file);

// The first field with a name like an id's that all the objects have, each with a value of its own.
[[nodiscard]] std::string guess_id_field(std::span<const std::string> json_values);

}  // namespace penstock::cli
