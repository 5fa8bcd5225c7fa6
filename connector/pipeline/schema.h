#pragma once

#include "base/log.h"
#include "kafka/source_keys.h"
#include "pipeline/schema_files.h"
#include "requests/registry_client.h"
#include "sink/sink_type.h"

// The keys of a pipeline file, as typed settings. See config/setting.h.
namespace penstock {

[[nodiscard]] SinkSettings::LuaOptions lua_options_of_sinks();

struct SourceSection {
  void declare(config::Binder& bind);

  kafka::SourceKeys kafka;
  FormatSettings values;
  FormatSettings keys;
  config::Section<http::RegistrySettings> registry;
  config::Setting<Duration> commit_interval;
};

struct DeadLetterSettings {
  void declare(config::Binder& bind);

  config::Setting<bool> enabled;
  config::Setting<std::string> topic;
  config::Setting<bool> create;
  config::Setting<std::optional<Duration>> retention;
  config::Setting<std::optional<size_t>> stop_after;
};

struct LimitSettings {
  void declare(config::Binder& bind);

  config::Setting<size_t> memory;
  config::Setting<Duration> script_time;
  config::Setting<size_t> script_memory;
  config::Setting<Duration> shutdown;
};

struct AdminSettings {
  static constexpr Duration usual_lag_interval{5000};

  void declare(config::Binder& bind);

  config::Setting<std::string> listen;
  config::Setting<Duration> lag_interval;
};

struct LagSnapshotSettings {
  void declare(config::Binder& bind, const SinkTypes& types);

  config::Setting<std::string> sink;
  config::Setting<Duration> every;
  config::Setting<std::string> table;
};

struct LogSettings {
  void declare(config::Binder& bind);

  config::Setting<LogLevel> level;
  config::Setting<LogFormat> format;
};

struct PipelineSettings {
  enum class Unrouted : uint8_t { drop, dead_letter };

  void declare(config::Binder& bind, const SinkTypes& types);

  config::Setting<std::string> name;
  config::Section<SourceSection> source;
  config::Value transforms;
  config::Value sinks;
  config::Section<RetrySettings> retry;
  config::Section<DeadLetterSettings> dead_letter;
  config::Setting<Unrouted> unrouted;
  config::Section<LimitSettings> limits;
  config::Setting<std::optional<size_t>> workers;
  config::Section<AdminSettings> admin;
  config::Section<LagSnapshotSettings> lag_snapshots;
  config::Section<LogSettings> log;
};

// Every key of a pipeline file.
[[nodiscard]] config::Option pipeline_schema(const SinkTypes& sink_types);

}  // namespace penstock
