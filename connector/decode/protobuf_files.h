#pragma once

#include <google/protobuf/descriptor.h>

#include "decode/schema.h"

// Only decode/ includes this.
namespace penstock::protobuf {

// Parses the texts, as `compile_protobuf` takes them, into `pool`, and returns the last. Imports
// that a registry never lists are built in. One that is still missing leaves its types unknown to
// the pool, which does no harm where it only gave options.
[[nodiscard]] Result<const google::protobuf::FileDescriptor*> build_files(
    std::span<const SchemaText> texts, google::protobuf::DescriptorPool& pool);

}  // namespace penstock::protobuf
