#include "kafka/source_keys.h"

#include <algorithm>

#include "base/machine.h"
#include "base/text.h"
#include "kafka/library.h"
#include "kafka/properties.h"
#include "kafka/security.h"
#include "kafka/subscription.h"

namespace penstock::kafka {
namespace {

using config::Option;
using config::Problems;
using config::Type;
using config::Value;

const std::vector<std::string> reset_words{"error", "earliest", "latest"};

Reset to_reset(const std::string& word) {
  return static_cast<Reset>(std::ranges::find(reset_words, word) - reset_words.begin());
}

Result<> check_start(const Value& start) {
  if (to_reset(start.text) != Reset::time || parse_time(start.text)) return {};
  return fail(R"("start_from" must be earliest, latest, error or a time such as )"
              R"(2026-03-15T08:00:00Z, not "{}"{})",
              start.text, suggestion(start.text, reset_words));
}

Result<> check_topic_or_pattern(const Value& topic) {
  return topic.text.starts_with('^') ? check_pattern(topic.text) : check_topic_name(topic);
}

Result<> check_brokers(const Value& brokers) {
  if (!brokers.text.contains("://")) return {};
  return fail(R"(write a broker as host:port, with no scheme; "tls" and "sasl" set the protocol)");
}

void read_protocol(const SourceKeys& source, Properties& membership, Problems& problems) {
  const Value& assignor = source.assignor;
  const bool is_classic = *source.protocol == SourceKeys::Protocol::classic;
  const auto allowed = is_classic
                           ? std::vector<std::string>{usual_classic_assignor, "range", "roundrobin"}
                           : std::vector<std::string>{"uniform", "range"};
  if (assignor && std::ranges::count(allowed, assignor.text) == 0) {
    problems.error(assignor.where, R"(protocol {} has no assignor "{}"; use one of {})",
                   source.protocol.text, assignor.text, join(allowed, ", "));
  }
  if (is_classic) {
    membership["partition.assignment.strategy"] = assignor ? assignor.text : allowed.front();
    return;
  }
  if (!library_is_at_least(2, 12)) {
    problems.error(source.protocol.where, "{}",
                   needs_newer_library("protocol: consumer (KIP-848)"));
  }
  membership["group.protocol"] = "consumer";
  if (assignor) membership["group.remote.assignor"] = assignor.text;
  for (const char* name : {"session.timeout.ms", "heartbeat.interval.ms"}) {
    if (const Value& property = source.connection.properties[name]) {
      problems.error(
          property.where,
          "with protocol: consumer the broker sets this, as group.consumer.{}; remove it", name);
    }
  }
}

}  // namespace

void ConnectionKeys::declare_brokers(config::Binder& bind, Owner owner) {
  Option option{.name = "brokers",
                .type = Type::list,
                .help =
                    "The Kafka brokers, each as `host:port`. You can also give one text with "
                    "commas between them.",
                .required = owner == Owner::source,
                .needs_restart = owner == Owner::source,
                .children = {{.name = "broker", .required = true, .check = check_brokers}}};
  if (owner == Owner::sink) {
    option.help =
        "Another cluster, as `host:port`. The source's `tls`, `sasl` and `properties` then do not "
        "apply.";
    option.computed_default = "the source's";
  }
  bind(brokers, std::move(option));
}

void ConnectionKeys::declare_security(config::Binder& bind, Owner owner) {
  const bool needs_restart = owner == Owner::source;
  bind(tls, {.name = "tls",
             .type = Type::toggle,
             .help = "Whether to reach the brokers by TLS.",
             .fallback = "false",
             .needs_restart = needs_restart});
  bind(sasl, {.name = "sasl", .help = "Signs in to the brokers.", .needs_restart = needs_restart});
  Option option = properties_option();
  option.needs_restart = needs_restart;
  if (owner == Owner::sink)
    option.help =
        "Any librdkafka property, such as `compression.type`, except those that would break the "
        "delivery guarantee.";
  bind(properties, std::move(option));
}

Properties ConnectionKeys::read(Problems& problems) const {
  Properties connection;
  if (brokers.given) connection["bootstrap.servers"] = join(*brokers, ",");
  read_security(*this, connection, problems);
  for (const Value& property : properties.children) {
    if (property) connection[property.key] = property.text;
  }
  return connection;
}

void SourceKeys::declare_subscription(config::Binder& bind) {
  connection.declare_brokers(bind, ConnectionKeys::Owner::source);
  bind(topics, {.name = "topics",
                .type = Type::list,
                .help = "The topics to read. An entry that starts with `^` is a POSIX extended "
                        "regular expression.",
                .required = true,
                .needs_restart = true,
                .children = {{.name = "topic", .check = check_topic_or_pattern}}});
  bind(group, {.name = "group",
               .help = "The consumer group, which holds the offsets.",
               .required = true,
               .needs_restart = true});
}

void SourceKeys::declare_membership(config::Binder& bind) {
  bind(start_from,
       {.name = "start_from",
        .help = "Where a partition with no commit starts: `earliest`, `latest`, a time such as "
                "`2026-03-15T08:00:00Z`, or `error` to stop.",
        .fallback = "earliest",
        .needs_restart = true,
        .check = check_start});
  bind(out_of_range, {.name = "out_of_range",
                      .type = Type::choice,
                      .help = "What to do when a partition no longer has the committed offset.",
                      .fallback = "error",
                      .needs_restart = true,
                      .words = reset_words});
  bind(protocol, {.name = "protocol",
                  .type = Type::choice,
                  .help = "The group protocol. `consumer` is KIP-848.",
                  .fallback = "classic",
                  .needs_restart = true,
                  .words = {"classic", "consumer"}});
  bind(assignor, {.name = "assignor",
                  .type = Type::choice,
                  .help = "How partitions are assigned to members. The `classic` protocol has "
                          "`cooperative-sticky`, `roundrobin` and `range`. The `consumer` protocol "
                          "has `range` and `uniform`.",
                  .computed_default = "`cooperative-sticky`, or with `consumer` the broker's",
                  .needs_restart = true,
                  .words = {"cooperative-sticky", "roundrobin", "range", "uniform"}});
  bind(instance_id,
       {.name = "instance_id",
        .help = "Makes the member static. If it restarts within its session timeout, it gets its "
                "partitions back without a rebalance. Each member needs a different id.",
        .needs_restart = true});
  connection.declare_security(bind, ConnectionKeys::Owner::source);
}

SourceSettings SourceKeys::read(const std::string& pipeline_name, const Logger& log,
                                Problems& problems) const {
  SourceSettings settings{.log = log,
                          .topics = *topics,
                          .group = *group,
                          .start_from = to_reset(*start_from),
                          .out_of_range = *out_of_range};
  if (const auto time = parse_time(*start_from)) {
    settings.start_time = std::chrono::floor<Duration>(*time);
  }
  settings.connection = connection.read(problems);
  settings.connection.emplace("client.id", pipeline_name + "-" + host_name());
  settings.membership["group.id"] = settings.group;
  if (const std::string id = *instance_id; !id.empty())
    settings.membership["group.instance.id"] = id;
  read_protocol(*this, settings.membership, problems);
  return settings;
}

}  // namespace penstock::kafka
