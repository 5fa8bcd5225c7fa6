#include "pipeline/schema.h"

#include "base/network.h"
#include "base/units.h"
#include "pipeline/look_up.h"
#include "transform/steps.h"

namespace penstock {
namespace {

using config::Option;
using config::Type;

constexpr int64_t hour = 3'600'000;

Option sink_option(const SinkType& type) {
  Option sink{
      .name = type.name, .type = Type::section, .help = type.help, .children = type.options};
  std::ranges::move(config::options_of<SinkSettings>(type, params_option()),
                    std::back_inserter(sink.children));
  return sink;
}

Option sinks_option(const SinkTypes& types) {
  Option sink{.name = "sink", .type = Type::by_type};
  for (const SinkType& type : types) sink.children.push_back(sink_option(type));
  return {.name = "sinks",
          .type = Type::map,
          .help =
              "Where the records go, each under a name of your choice. Every sink gets every "
              "record that "
              "passes its `when`, and takes these keys.",
          .required = true,
          .children = {sink}};
}

}  // namespace

void SourceSection::declare(config::Binder& bind) {
  const std::vector<std::string> formats{"json", "text", "bytes", "registry"};
  kafka.declare_subscription(bind);
  bind(format, {.name = "format",
                .type = Type::choice,
                .help = "How values are decoded; see [Formats](formats.md).",
                .fallback = "json",
                .words = formats});
  bind(key_format, {.name = "key_format",
                    .type = Type::choice,
                    .help = "The same for keys.",
                    .fallback = "text",
                    .words = formats});
  bind(registry, {.name = "registry"});
  bind(commit_interval,
       {.name = "commit_interval",
        .type = Type::duration,
        .help = "How often finished offsets are committed. A crash repeats about this much.",
        .fallback = "1s",
        .needs_restart = true,
        .min = 1,
        .max = hour});
  kafka.declare_membership(bind);
}

void DeadLetterSettings::declare(config::Binder& bind) {
  bind(enabled, {.name = "enabled",
                 .type = Type::boolean,
                 .help = "If not, the first failed record stops the pipeline, uncommitted.",
                 .fallback = "true"});
  bind(topic, {.name = "topic",
               .help = "On the source's cluster.",
               .computed_default = "the group's name and `.dlq`",
               .needs_restart = true,
               .check = kafka::check_topic_name});
  bind(create, {.name = "create",
                .type = Type::boolean,
                .help = "Whether to make the topic if it is missing, with up to three replicas.",
                .fallback = "true"});
  bind(retention, {.name = "retention",
                   .type = Type::duration,
                   .help = "Of a topic that Penstock makes.",
                   .fallback = "30d",
                   .words = {"forever"},
                   .min = 1000});
  bind(stop_after,
       {.name = "stop_after",
        .type = Type::integer,
        .help = "So many dead letters in a row from one step or sink stop the pipeline.",
        .fallback = "1000",
        .words = {"never"},
        .min = 1});
}

void LimitSettings::declare(config::Binder& bind) {
  bind(memory, {.name = "memory",
                .type = Type::size,
                .help = "For the records between Kafka's client and the sinks.",
                .fallback = "64MiB",
                .needs_restart = true,
                .min = MiB});
  bind(script_time, {.name = "script_time",
                     .type = Type::duration,
                     .help = "Processor time for one call of a script or expression.",
                     .fallback = "1s",
                     .min = 10,
                     .max = hour});
  bind(script_memory, {.name = "script_memory",
                       .type = Type::size,
                       .help = "For all the scripts of one worker.",
                       .fallback = "64MiB",
                       .min = MiB,
                       .max = 4 * GiB});
  bind(shutdown, {.name = "shutdown",
                  .type = Type::duration,
                  .help = "For finishing and committing, on a stop or when partitions move.",
                  .fallback = "25s",
                  .needs_restart = true,
                  .min = 100,
                  .max = hour});
}

void AdminSettings::declare(config::Binder& bind) {
  bind(listen, {.name = "listen",
                .help = "As `host:port`. Whoever reaches it can read it. The variable "
                        "`PENSTOCK_ADMIN_LISTEN` replaces it.",
                .required = true,
                .check = [](const config::Value& address) {
                  return network::check_address(address.text);
                }});
  bind(lag_interval, {.name = "lag_interval",
                      .type = Type::duration,
                      .help = "How often the brokers are asked for the lag.",
                      .fallback = format_duration(usual_lag_interval),
                      .min = 100,
                      .max = hour});
}

void LagSnapshotSettings::declare(config::Binder& bind, const SinkTypes& types) {
  bind(sink, {.name = "sink",
              .help = fmt::format("A {} sink, whose database gets the table.",
                                  titles_with_lag_table(types)),
              .required = true});
  bind(every, {.name = "every",
               .type = Type::duration,
               .help = "How often.",
               .fallback = "1m",
               .min = 100,
               .max = 24 * hour});
  bind(table, {.name = "table",
               .help = "Without a schema, it lies beside the sink's table.",
               .fallback = "kafka_consumer_lag_snapshots"});
}

void LogSettings::declare(config::Binder& bind) {
  bind(level, {.name = "level",
               .type = Type::choice,
               .help = "`debug` also writes every repeated line, and those of Kafka's client.",
               .fallback = "info",
               .words = {"debug", "info", "warn", "error"}});
  bind(format, {.name = "format",
                .type = Type::choice,
                .help = "`json` is an object a line, with `time`, `level` and `message`.",
                .fallback = "text",
                .words = {"text", "json"}});
}

void PipelineSettings::declare(config::Binder& bind, const SinkTypes& types) {
  bind(name, {.name = "name",
              .help = "What logs, dead letters and Kafka's tools call the pipeline.",
              .computed_default = "the file's name without its ending",
              .needs_restart = true});
  bind(source, {.name = "source", .help = "Where the records come from.", .required = true});
  bind(transforms, transforms_option(look_up_option()));
  bind(sinks, sinks_option(types));
  bind(retry,
       {.name = "retry",
        .help =
            "What happens when a write fails; see [Failures](guarantees.md#when-a-write-fails)."},
       RetrySettings::Scope::pipeline);
  bind(dead_letter,
       {.name = "dead_letter",
        .help = "Where failed records go; see [Dead letters](guarantees.md#dead-letters)."});
  bind(unrouted,
       {.name = "unrouted",
        .type = Type::choice,
        .help = "What becomes of a record that no sink's `when` matches. Dropped ones are counted.",
        .fallback = "drop",
        .words = {"drop", "dead_letter"}});
  bind(limits, {.name = "limits", .help = "Bounds on memory and time."});
  bind(workers,
       {.name = "workers",
        .type = Type::integer,
        .help = "Threads that decode and transform. `auto` is one for each core that the cgroup "
                "allows, up to 8.",
        .fallback = "auto",
        .words = {"auto"},
        .min = 1,
        .max = 256});
  bind(admin, {.name = "admin",
               .help = "If it is given, a port serves metrics, probes and a status page; see "
                       "[Monitoring](monitoring.md).",
               .needs_restart = true});
  bind(lag_snapshots,
       {.name = "lag_snapshots",
        .help = "If it is given, each member writes its partitions' offsets to a table; see "
                "[Monitoring](monitoring.md#lag-in-a-table)."},
       types);
  bind(log, {.name = "log", .help = "The log goes to standard error."});
}

Option pipeline_schema(const SinkTypes& sink_types) {
  return {.name = "the pipeline",
          .type = Type::section,
          .children = config::options_of<PipelineSettings>(sink_types)};
}

}  // namespace penstock
