#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/units.h"
#include "kafka/source_keys.h"
#include "sink/sink.h"
#include "sink/sink_draft.h"
#include "sink/sink_settings.h"

namespace penstock {

// One entry under `sinks`, with as much of the pipeline as a sink needs to validate it. Valid only
// during `SinkType::make`.
struct SinkEntry {
  // The sink's own keys, as the struct from which its type's `options` were made.
  template <class Settings>
  [[nodiscard]] Settings own_settings() const {
    return config::fields_of<Settings>(section);
  }
  [[nodiscard]] const std::string& name() const { return section.key; }

  const config::Value& section;
  const SinkSettings& common;
  const kafka::SourceKeys& source_keys;
  const kafka::SourceSettings& source;
  // The section `source.registry`.
  const config::Value& source_registry;
  // A sink may keep a copy.
  const Logger& log;
  size_t sinks_in_pipeline = 0;
};

// A value of a sink's `type` key. plugins/builtin_sinks.cc lists them all.
struct SinkType {
  std::string name;
  // What sentences call it, as in "a Postgres sink".
  std::string title = name;
  // For the reference.
  std::string help;
  // Its own keys, from `config::options_of`. Those of `SinkSettings` are added to them.
  std::vector<config::Option> options;
  int default_concurrency = 1;
  int max_concurrency = 1;
  // It takes `concurrency: auto`.
  bool has_auto_concurrency = false;
  int default_batch_records = 1000;
  size_t default_batch_bytes = MiB;
  // The keys that say where it writes. A reload recognises a renamed sink by them.
  std::vector<std::string> destination_keys;
  // It takes `tombstones: delete`.
  bool can_delete = false;
  // Its sinks have a `LagTable`.
  bool has_lag_table = false;
  // The name and version of its client library, for `--version`.
  std::string library;
  // Null unless `penstock init` offers it.
  const SinkDraft* draft = nullptr;
  // Validates the entry and makes the sink, which is never null. It is called for a faulty file
  // too, so that all problems are found at once: any setting may be unusable.
  std::unique_ptr<Sink> (*make)(const SinkEntry& entry, config::Problems& problems) = nullptr;
};

using SinkTypes = std::vector<SinkType>;

// Reports the common keys that do not go with checkpoints. `cause` names the setting that has given
// the sink checkpoints.
void check_checkpoint_settings(const SinkEntry& entry, std::string_view cause,
                               config::Problems& problems);

// The titles of the types that have a `LagTable`, joined by "or".
[[nodiscard]] std::string titles_with_lag_table(const SinkTypes& types);

}  // namespace penstock
