#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "config/reader.h"
#include "decode/decoder.h"
#include "delivery/policy.h"
#include "kafka/settings.h"
#include "pipeline/look_up.h"
#include "pipeline/schema_files.h"
#include "sink/sink_type.h"
#include "transform/steps.h"

namespace penstock {

struct SinkPlan {
  [[nodiscard]] const std::string& name() const { return settings.key; }
  // Of one request to the sink that starts now.
  [[nodiscard]] Deadline deadline() const { return Clock::now() + *common.timeout; }

  // Its whole entry, and the keys in it that every sink takes.
  config::Value settings;
  SinkSettings common;
  // See `SinkType::title`.
  std::string type_title;
  std::shared_ptr<const Sink> sink;
  std::vector<Slot> slots;
  // Its own, which come after the pipeline's.
  std::vector<StepPlan> steps;
};

// Replaces `admin.listen`, so that an image's health check knows the port whatever the file says.
inline constexpr const char* admin_variable = "PENSTOCK_ADMIN_LISTEN";

struct AdminPlan {
  std::string listen;
  Duration lag_interval{};
};

struct LagSnapshotsPlan {
  // Its position among the sinks.
  size_t sink = 0;
  Duration every{};
  std::string table;
};

// A pipeline file that has passed every check. Threads share it, read-only.
struct Plan {
  [[nodiscard]] bool writes_to_stdout() const;
  // Such a look-up might change something, so only a delivery may call it.
  [[nodiscard]] bool has_look_up_other_than_get() const;
  [[nodiscard]] Sender sender() const;
  // Without the membership, which only a running member has.
  [[nodiscard]] SinkContext sink_context() const;

  // A reload hands it on, so the secrets of earlier files stay hidden.
  Logger log;
  std::shared_ptr<ScriptLog> script_log = std::make_shared<ScriptLog>(log);
  std::string name;
  kafka::SourceSettings source;
  Formats formats;
  SchemaFiles value_schema;
  SchemaFiles key_schema;
  Duration commit_interval{};
  std::vector<StepPlan> steps;
  // By the step's position.
  std::map<size_t, LookUpPlan> look_ups;
  std::vector<ServicePlan> services;
  // Its number among the services.
  std::optional<size_t> registry;
  // In the order of `delivery.sinks`.
  std::vector<SinkPlan> sinks;
  bool dead_letters_unrouted = false;
  DeliveryPolicy delivery;
  kafka::DeadLetterTopic dead_letter_topic;
  size_t memory_limit = 0;
  ScriptLimits script_limits;
  Duration shutdown_limit{};
  size_t workers = 1;
  std::optional<AdminPlan> admin;
  std::optional<LagSnapshotsPlan> lag_snapshots;
  LogLevel log_level = LogLevel::info;
  LogFormat log_format = LogFormat::text;
  config::RestartValues restart_values;
  // Where `name`, `source.group` and `admin.listen` stand, or would.
  config::Where name_setting;
  config::Where group_setting;
  config::Where listen_setting;
  // Of its settings and of all that it has read: scripts, schemas, secrets and certificates.
  std::string fingerprint;
  // The same for `source.tls` alone.
  std::string source_tls_fingerprint;
  // It delivers dead letters again; see `SinkContext::is_replay`.
  bool is_replay = false;
};

// Reads and checks the file, and compiles its Lua once, offline. Empty if `problems` has an error.
// The file's secrets are added to those of `log`, even then.
[[nodiscard]] std::optional<Plan> load_plan(const std::filesystem::path& file,
                                            const SinkTypes& sink_types, const Logger& log,
                                            const config::ReadOptions& options,
                                            config::Problems& problems);

// The same for the text of a file that need not exist yet.
[[nodiscard]] std::optional<Plan> parse_plan(const std::string& text,
                                             const std::filesystem::path& file,
                                             const SinkTypes& sink_types, const Logger& log,
                                             const config::ReadOptions& options,
                                             config::Problems& problems);

// The settings in which `next` differs from a running plan, and that a reload cannot apply.
[[nodiscard]] std::vector<std::string> changes_that_need_restart(const Plan& running,
                                                                 const Plan& next);

}  // namespace penstock
