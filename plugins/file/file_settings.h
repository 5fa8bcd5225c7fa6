#pragma once

#include "aws/settings.h"
#include "base/compression.h"
#include "config/problems.h"
#include "parquet/schema_tracker.h"
#include "sink/sink_settings.h"

namespace penstock::file {

enum class Encoding : uint8_t { jsonl, lines, csv, parquet };

struct RollSettings {
  void declare(config::Binder& bind);

  config::Setting<size_t> size;
  config::Setting<Duration> age;
};

struct FileSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> path;
  config::Value dir;
  config::Setting<Encoding> format;
  config::Value body;
  config::Value columns;
  config::Setting<bool> escape_formulas;
  config::Value schema;
  config::Setting<parquet::UnknownFields> unknown_fields;
  config::Setting<Compression> compression;
  config::Section<RollSettings> roll;
  config::Setting<Guarantee> delivery;
  config::Section<aws::StoreSettings> s3;
};

struct StdoutSettings {
  void declare(config::Binder& bind);

  config::Setting<Encoding> format;
  config::Value body;
};

}  // namespace penstock::file
