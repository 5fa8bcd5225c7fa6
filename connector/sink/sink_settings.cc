#include "sink/sink_settings.h"

#include "base/units.h"
#include "sink/sink_type.h"

namespace penstock {
namespace {

using config::Option;
using config::Type;

constexpr int64_t hour = 3'600'000;

Option tombstones_option(const SinkType& type) {
  Option option{.name = "tombstones",
                .type = Type::choice,
                .help =
                    "What to do with a record that has no value. `skip` skips it without testing "
                    "`when`. `write` handles it like a normal record whose `value` is null.",
                .fallback = "skip",
                .words = {"skip", "write", "dead_letter"}};
  if (type.can_delete) option.words.emplace_back("delete");
  return option;
}

Option concurrency_option(const SinkType& type) {
  Option option{.name = "concurrency",
                .type = Type::integer,
                .help =
                    "How many writes run at the same time. Each uses its own connection. "
                    "[`auto`](sinks/http.md#concurrency) follows what the service can take, for "
                    "the types that list it.",
                .fallback = std::to_string(type.default_concurrency),
                .min = 1,
                .max = type.max_concurrency};
  if (type.has_auto_concurrency) option.words = {"auto"};
  return option;
}

}  // namespace

void BatchSettings::declare(config::Binder& bind, const SinkType& type) {
  bind(records, {.name = "records",
                 .type = Type::integer,
                 .help = "The maximum number of records in one write.",
                 .fallback = std::to_string(type.default_batch_records),
                 .min = 1,
                 .max = 1'000'000});
  bind(bytes, {.name = "bytes",
               .type = Type::size,
               .help = "The maximum size of one write. A larger record is written alone.",
               .fallback = format_size(type.default_batch_bytes),
               .min = 1,
               .max = 256 * MiB});
  bind(wait,
       {.name = "wait",
        .type = Type::duration,
        .help = "How long a batch may wait to fill. With no wait, batches grow with the load.",
        .fallback = "0",
        .max = hour});
}

void SinkSettings::declare(config::Binder& bind, const SinkType& type, const LuaOptions& lua) {
  bind(type_name, {.name = "type", .help = "One of the types below.", .required = true});
  bind(when, {.name = "when",
              .type = Type::expression,
              .help = "The sink gets only the records that match this condition."});
  bind(params, lua.params);
  bind(transforms, lua.transforms);
  bind(tombstones, tombstones_option(type));
  bind(order, {.name = "order",
               .type = Type::choice,
               .help = "`partition` keeps the order within each partition, `key` keeps it for each "
                       "key of a partition, and `none` keeps no order. With `key` or `none`, there "
                       "can be more parallel writes than partitions.",
               .fallback = "partition",
               .words = {"partition", "key", "none"}});
  bind(concurrency, concurrency_option(type));
  bind(timeout, {.name = "timeout",
                 .type = Type::duration,
                 .help = "The timeout for one write.",
                 .fallback = "30s",
                 .min = 1,
                 .max = hour});
  bind(batch, {.name = "batch"}, type);
  bind(retry, {.name = "retry"}, RetrySettings::Scope::own);
}

Option body_option() {
  return {.name = "body",
          .type = Type::expression,
          .help = "What to write for each record. `record` is an object with all its fields.",
          .fallback = "value"};
}

Option key_option() {
  return {.name = "key",
          .type = Type::expression,
          .help = "Each record's key. `nil` means no key.",
          .fallback = "key"};
}

Option delivery_option(std::string help) {
  return {.name = "delivery",
          .type = Type::choice,
          .help = std::move(help),
          .fallback = "at_least_once",
          .words = {"at_least_once", "exactly_once"}};
}

Option compression_option(std::string help) {
  return {.name = "compression",
          .type = Type::choice,
          .help = std::move(help),
          .fallback = "none",
          .words = {"none", "gzip", "zstd"}};
}

}  // namespace penstock
