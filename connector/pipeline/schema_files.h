#pragma once

#include "config/problems.h"
#include "config/setting.h"
#include "decode/decoder.h"

// The keys under `source` that say how values and keys are decoded.
namespace penstock {

struct FormatSettings {
  void declare(config::Binder& bind, Side side);

  config::Setting<Format> format;
  config::Setting<std::vector<std::string>> schema;
  config::Setting<std::string> message;
};

struct SchemaFiles {
  // Null unless the format is `avro` or `protobuf`.
  std::shared_ptr<const Schema> schema;
  // Changes with the files' contents and the message. Empty if there is no file.
  std::string fingerprint;
};

// Reads and compiles the files. `has_registry` only helps to name the remedy.
[[nodiscard]] SchemaFiles read_schema_files(const FormatSettings& settings, Side side,
                                            bool has_registry, config::Problems& problems);

}  // namespace penstock
