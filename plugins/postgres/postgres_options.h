#pragma once

#include "postgres/target.h"
#include "sink/sink_type.h"

namespace penstock::postgres {

struct DeduplicateSettings {
  void declare(config::Binder& bind);

  config::Value id;
  config::Setting<Duration> keep;
  config::Setting<std::string> table;
};

struct ChildSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> table;
  config::Value rows;
  config::Value parent;
  config::Value columns;
  config::Setting<std::string> index;
};

struct PostgresSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> url;
  config::Value table;
  config::Setting<Mode> mode;
  config::Setting<std::vector<std::string>> key;
  config::Value columns;
  config::Setting<Names> names;
  config::Value children;
  config::Setting<ForeignKeys> foreign_keys;
  config::Setting<Duration> foreign_key_wait;
  config::Setting<std::string> source_position;
  config::Setting<std::string> version;
  config::Setting<UnknownFields> unknown_fields;
  config::Setting<bool> create;
  config::Setting<std::string> sql;
  config::Value args;
  config::Section<DeduplicateSettings> deduplicate;
  config::Setting<Guarantee> delivery;
  config::Setting<std::string> offsets_table;
};

// Reports the keys that do not go together.
void check_combination(const SinkEntry& entry, const PostgresSettings& settings,
                       config::Problems& problems);

}  // namespace penstock::postgres
