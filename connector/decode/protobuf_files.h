#pragma once

#include <google/protobuf/descriptor.h>

#include "decode/schema.h"

// Only decode/ includes this.
namespace penstock::protobuf {

// Parses the texts, as `compile_protobuf` takes them, into `pool`. Returns the file whose messages
// a payload's indexes count: the last, or if that has none, the one that it imports as `public`.
// An import that is neither given nor built in leaves its types unknown to the pool, which does no
// harm where it only gave options.
[[nodiscard]] Result<const google::protobuf::FileDescriptor*> build_files(
    std::span<const SchemaText> texts, google::protobuf::DescriptorPool& pool);

// Builds the file, as `compile_protobuf_file` takes it, into `pool`. Returns the message, of which
// the pool knows every type.
[[nodiscard]] Result<const google::protobuf::Descriptor*> build_message(
    const SchemaText& file, const std::string& message, const ImportReader& read_import,
    google::protobuf::DescriptorPool& pool);

}  // namespace penstock::protobuf
