#include "pipeline/schema.h"

#include "base/network.h"
#include "base/units.h"
#include "kafka/settings.h"
#include "pipeline/look_up.h"
#include "pipeline/plan.h"
#include "pipeline/registry.h"
#include "transform/steps.h"

namespace penstock {
namespace {

using config::Option;
using config::Type;

constexpr int64_t hour = 3'600'000;

Option source_option() {
  const std::vector<std::string> formats{"json", "text", "bytes", "registry"};
  Option source{.name = "source",
                .type = Type::section,
                .help = "Where the records come from.",
                .required = true,
                .children = kafka::source_options()};
  source.children.insert(
      source.children.begin() + 3,
      {{.name = "format",
        .type = Type::choice,
        .help = "How values are decoded; see [Formats](formats.md).",
        .fallback = "json",
        .words = formats},
       {.name = "key_format",
        .type = Type::choice,
        .help = "The same for keys.",
        .fallback = "text",
        .words = formats},
       registry_option(),
       {.name = "commit_interval",
        .type = Type::duration,
        .help = "How often finished offsets are committed. A crash repeats about this much.",
        .fallback = "1s",
        .min = 1,
        .max = hour}});
  return source;
}

Option retry_option() {
  return {
      .name = "retry",
      .type = Type::section,
      .help = "What happens when a write fails; see [Failures](guarantees.md#when-a-write-fails).",
      .children = {
          {.name = "attempts",
           .type = Type::integer,
           .help = "Tries of one record in all, the first included.",
           .fallback = "5",
           .min = 1,
           .max = 1000},
          {.name = "backoff",
           .type = Type::duration,
           .help = "The wait after the first failure. It doubles, with jitter.",
           .fallback = "200ms",
           .min = 1},
          {.name = "max_backoff",
           .type = Type::duration,
           .help = "The longest wait.",
           .fallback = "30s",
           .min = 1},
          {.name = "outage",
           .type = Type::duration,
           .help = "How long to wait for a sink that is down.",
           .fallback = "10m",
           .words = {"forever"}},
          {.name = "after_outage",
           .type = Type::choice,
           .help = "Then exit with status 1, or dead-letter each write that fails until one works.",
           .fallback = "stop",
           .words = {"stop", "dead_letter"}}}};
}

Option own_retry_option() {
  Option retry = retry_option();
  retry.help = "";
  for (Option& key : retry.children) {
    key.fallback = "";
    key.computed_default = "the pipeline's";
  }
  return retry;
}

Option steps_option() {
  Option look_up = look_up_option();
  look_up.children.push_back(own_retry_option());
  return transforms_option(std::move(look_up));
}

Option batch_option(const SinkType& type) {
  return {
      .name = "batch",
      .type = Type::section,
      .children = {
          {.name = "records",
           .type = Type::integer,
           .help = "The most records in one write.",
           .fallback = std::to_string(type.default_batch_records),
           .min = 1,
           .max = 1'000'000},
          {.name = "bytes",
           .type = Type::size,
           .help = "The most data in one write. A larger record goes alone.",
           .fallback = format_size(type.default_batch_bytes),
           .min = 1,
           .max = 256 * MiB},
          {.name = "wait",
           .type = Type::duration,
           .help = "How long a batch may wait to fill. With no wait, batches grow with the load.",
           .fallback = "0",
           .max = hour}}};
}

Option tombstones_option(const SinkType& type) {
  Option option{.name = "tombstones",
                .type = Type::choice,
                .help =
                    "What to do with a record that has no value. `skip` is decided before `when`. "
                    "`write` treats it as any other, with `value` as null.",
                .fallback = "skip",
                .words = {"skip", "write", "dead_letter"}};
  if (type.can_delete) option.words.emplace_back("delete");
  return option;
}

Option sink_option(const SinkType& type) {
  Option sink{
      .name = type.name, .type = Type::section, .help = type.help, .children = type.options};
  sink.children.insert(
      sink.children.end(),
      {{.name = "type", .help = "One of the types below.", .required = true},
       {.name = "when", .type = Type::expression, .help = "The sink gets only these records."},
       params_option(),
       tombstones_option(type),
       {.name = "order",
        .type = Type::choice,
        .help = "What is written in order: each partition, each key of a partition, or nothing. "
                "The last two allow more writes in flight than there are partitions.",
        .fallback = "partition",
        .words = {"partition", "key", "none"}},
       {.name = "concurrency",
        .type = Type::integer,
        .help = "Writes in flight, each with its own connection.",
        .fallback = std::to_string(type.default_concurrency),
        .min = 1,
        .max = type.max_concurrency},
       {.name = "timeout",
        .type = Type::duration,
        .help = "For one write.",
        .fallback = "30s",
        .min = 1,
        .max = hour},
       batch_option(type),
       own_retry_option()});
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

Option dead_letter_option() {
  return {.name = "dead_letter",
          .type = Type::section,
          .help = "Where failed records go; see [Dead letters](guarantees.md#dead-letters).",
          .children = {
              {.name = "enabled",
               .type = Type::boolean,
               .help = "If not, the first failed record stops the pipeline, uncommitted.",
               .fallback = "true"},
              {.name = "topic",
               .help = "On the source's cluster.",
               .computed_default = "the group's name and `.dlq`",
               .check = kafka::check_topic_name},
              {.name = "create",
               .type = Type::boolean,
               .help = "Whether to make the topic if it is missing, with up to three replicas.",
               .fallback = "true"},
              {.name = "retention",
               .type = Type::duration,
               .help = "Of a topic that Penstock makes.",
               .fallback = "30d",
               .words = {"forever"},
               .min = 1000},
              {.name = "stop_after",
               .type = Type::integer,
               .help = "So many dead letters in a row from one step or sink stop the pipeline.",
               .fallback = "1000",
               .words = {"never"},
               .min = 1}}};
}

Option limits_option() {
  return {.name = "limits",
          .type = Type::section,
          .help = "Bounds on memory and time.",
          .children = {{.name = "memory",
                        .type = Type::size,
                        .help = "For the records between Kafka's client and the sinks.",
                        .fallback = "64MiB",
                        .min = MiB},
                       {.name = "script_time",
                        .type = Type::duration,
                        .help = "Processor time for one call of a script or expression.",
                        .fallback = "1s",
                        .min = 10,
                        .max = hour},
                       {.name = "script_memory",
                        .type = Type::size,
                        .help = "For all the scripts of one worker.",
                        .fallback = "64MiB",
                        .min = MiB,
                        .max = 4 * GiB},
                       {.name = "shutdown",
                        .type = Type::duration,
                        .help = "For finishing and committing, on a stop or when partitions move.",
                        .fallback = "25s",
                        .min = 100,
                        .max = hour}}};
}

Option admin_option() {
  return {.name = "admin",
          .type = Type::section,
          .help =
              "If it is given, a port serves metrics, probes and a status page; see "
              "[Monitoring](monitoring.md).",
          .children = {
              {.name = "listen",
               .help = "As `host:port`. Whoever reaches it can read it. The variable "
                       "`PENSTOCK_ADMIN_LISTEN` replaces it.",
               .required = true,
               .check =
                   [](const config::Value& listen) { return network::check_address(listen.text); }},
              {.name = "lag_interval",
               .type = Type::duration,
               .help = "How often the brokers are asked for the lag.",
               .fallback = format_duration(AdminPlan::usual_lag_interval),
               .min = 100,
               .max = hour}}};
}

Option lag_snapshots_option() {
  return {.name = "lag_snapshots",
          .type = Type::section,
          .help =
              "If it is given, each member writes its partitions' offsets to a table; see "
              "[Monitoring](monitoring.md#lag-in-a-table).",
          .children = {{.name = "sink",
                        .help = "A Postgres sink, whose database gets the table.",
                        .required = true},
                       {.name = "every",
                        .type = Type::duration,
                        .help = "How often.",
                        .fallback = "1m",
                        .min = 100,
                        .max = 24 * hour},
                       {.name = "table",
                        .help = "Without a schema, it lies beside the sink's table.",
                        .fallback = "kafka_consumer_lag_snapshots"}}};
}

Option log_option() {
  return {
      .name = "log",
      .type = Type::section,
      .help = "The log goes to standard error.",
      .children = {{.name = "level",
                    .type = Type::choice,
                    .help = "`debug` also writes every repeated line, and those of Kafka's client.",
                    .fallback = "info",
                    .words = {"debug", "info", "warn", "error"}},
                   {.name = "format",
                    .type = Type::choice,
                    .help = "`json` is an object a line, with `time`, `level` and `message`.",
                    .fallback = "text",
                    .words = {"text", "json"}}}};
}

}  // namespace

Option pipeline_schema(const SinkTypes& sink_types) {
  return {
      .name = "the pipeline",
      .type = Type::section,
      .children = {
          {.name = "name",
           .help = "What logs, dead letters and Kafka's tools call the pipeline.",
           .computed_default = "the file's name without its ending"},
          source_option(),
          steps_option(),
          sinks_option(sink_types),
          retry_option(),
          dead_letter_option(),
          {.name = "unrouted",
           .type = Type::choice,
           .help =
               "What becomes of a record that no sink's `when` matches. Dropped ones are counted.",
           .fallback = "drop",
           .words = {"drop", "dead_letter"}},
          limits_option(),
          {.name = "workers",
           .type = Type::integer,
           .help = "Threads that decode and transform. `auto` is one for each core that the cgroup "
                   "allows, up to 8.",
           .fallback = "auto",
           .words = {"auto"},
           .min = 1,
           .max = 256},
          admin_option(),
          lag_snapshots_option(),
          log_option()}};
}

}  // namespace penstock
