#pragma once

#include <optional>
#include <string>

// Only decode/ includes this.
namespace penstock::protobuf {

// The text of a file that Confluent's serializers import without registering it, and that
// libprotobuf lacks. Empty for any other name.
[[nodiscard]] std::optional<std::string> built_in_import(const std::string& name);

}  // namespace penstock::protobuf
