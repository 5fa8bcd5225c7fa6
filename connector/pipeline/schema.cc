#include "pipeline/schema.h"

#include "base/network.h"
#include "base/units.h"
#include "pipeline/includes.h"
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
  std::ranges::move(config::options_of<SinkSettings>(type, lua_options_of_sinks()),
                    std::back_inserter(sink.children));
  sink.children.push_back(include_option());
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

SinkSettings::LuaOptions lua_options_of_sinks() {
  Option transforms = transforms_option(look_up_option());
  transforms.help =
      "[Steps](#transforms) for this sink alone, other than look-ups. They run on the records that "
      "pass its `when`.";
  return {params_option(), std::move(transforms)};
}

void SourceSection::declare(config::Binder& bind) {
  kafka.declare_subscription(bind);
  values.declare(bind, Side::value);
  keys.declare(bind, Side::key);
  bind(registry, {.name = "registry"});
  bind(commit_interval, {.name = "commit_interval",
                         .type = Type::duration,
                         .help = "How often offsets are committed. After a crash, the records of "
                                 "about one such interval are delivered again.",
                         .fallback = "1s",
                         .needs_restart = true,
                         .min = 1,
                         .max = hour});
  kafka.declare_membership(bind);
}

void DeadLetterSettings::declare(config::Binder& bind) {
  bind(enabled, {.name = "enabled",
                 .type = Type::boolean,
                 .help = "If this is `false`, the pipeline stops at the first failed record, and "
                         "does not commit its offset.",
                 .fallback = "true"});
  bind(topic, {.name = "topic",
               .help = "The dead-letter topic, on the source's cluster.",
               .computed_default = "the group's name and `.dlq`",
               .needs_restart = true,
               .check = kafka::check_topic_name});
  bind(create, {.name = "create",
                .type = Type::boolean,
                .help = "Whether to create the topic if it is missing, with up to three replicas.",
                .fallback = "true"});
  bind(retention, {.name = "retention",
                   .type = Type::duration,
                   .help = "The retention of the dead-letter topic, if Penstock creates it.",
                   .fallback = "30d",
                   .words = {"forever"},
                   .min = 1000});
  bind(stop_after,
       {.name = "stop_after",
        .type = Type::integer,
        .help =
            "The pipeline stops when one step or sink causes this number of dead letters in a row.",
        .fallback = "1000",
        .words = {"never"},
        .min = 1});
}

void LimitSettings::declare(config::Binder& bind) {
  bind(memory, {.name = "memory",
                .type = Type::size,
                .help = "The memory for records between Kafka's client and the sinks.",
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
                       .help = "The memory for all the scripts of one worker.",
                       .fallback = "64MiB",
                       .min = MiB,
                       .max = 4 * GiB});
  bind(shutdown,
       {.name = "shutdown",
        .type = Type::duration,
        .help = "The time allowed for finishing and committing records, on a stop or a rebalance.",
        .fallback = "25s",
        .needs_restart = true,
        .min = 100,
        .max = hour});
}

void AdminSettings::declare(config::Binder& bind) {
  bind(listen, {.name = "listen",
                .help = "The address to listen on, as `host:port`. The port has no authentication. "
                        "The variable `PENSTOCK_ADMIN_LISTEN` overrides this key.",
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
               .help = "How often a snapshot is written.",
               .fallback = "1m",
               .min = 100,
               .max = 24 * hour});
  bind(table, {.name = "table",
               .help = "The table for the snapshots. If you name no schema, it is in the schema of "
                       "the sink's table.",
               .fallback = "kafka_consumer_lag_snapshots"});
}

void LogSettings::declare(config::Binder& bind) {
  bind(level,
       {.name = "level",
        .type = Type::choice,
        .help =
            "`debug` also logs the Kafka client's messages, and does not suppress repeated lines.",
        .fallback = "info",
        .words = {"debug", "info", "warn", "error"}});
  bind(format, {.name = "format",
                .type = Type::choice,
                .help = "`json` writes one object on each line, with `time`, `level` and "
                        "`message`, and among several pipelines `pipeline`.",
                .fallback = "text",
                .words = {"text", "json"}});
}

void PipelineSettings::declare(config::Binder& bind, const SinkTypes& types) {
  bind(name, {.name = "name",
              .help = "The pipeline's name in logs, dead letters and Kafka's tools.",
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
        .help =
            "What to do with a record that matches no sink's `when`. Dropped records are counted.",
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
  Option pipeline{.name = "the pipeline",
                  .type = Type::section,
                  .children = config::options_of<PipelineSettings>(sink_types)};
  // These have no field, since they are resolved before the keys are read.
  std::ranges::find(pipeline.children, "source", &Option::name)
      ->children.push_back(include_option());
  pipeline.children.push_back(include_option());
  return pipeline;
}

}  // namespace penstock
