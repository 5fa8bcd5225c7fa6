#include "kafka/settings.h"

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

void read_protocol(const Value& source, Properties& membership, Problems& problems) {
  const Value& assignor = source["assignor"];
  const bool is_classic = !source["protocol"].is("consumer");
  const auto allowed = is_classic
                           ? std::vector<std::string>{"cooperative-sticky", "range", "roundrobin"}
                           : std::vector<std::string>{"uniform", "range"};
  if (assignor && std::ranges::count(allowed, assignor.text) == 0) {
    problems.error(assignor.where, R"(protocol {} has no assignor "{}"; use one of {})",
                   source["protocol"].text, assignor.text, join(allowed, ", "));
  }
  if (is_classic) {
    membership["partition.assignment.strategy"] = assignor ? assignor.text : allowed.front();
    return;
  }
  if (!library_is_at_least(2, 12)) {
    problems.error(source["protocol"].where, "{}",
                   needs_newer_library("protocol: consumer (KIP-848)"));
  }
  membership["group.protocol"] = "consumer";
  if (assignor) membership["group.remote.assignor"] = assignor.text;
  for (const char* name : {"session.timeout.ms", "heartbeat.interval.ms"}) {
    if (const Value& property = source["properties"][name]) {
      problems.error(
          property.where,
          "with protocol: consumer the broker sets this, as group.consumer.{}; remove it", name);
    }
  }
}

}  // namespace

Result<> check_topic_name(const Value& topic) {
  constexpr size_t longest = 249;
  const auto is_legal = [](char c) { return is_name_char(c) || c == '.' || c == '-'; };
  const std::string& name = topic.text;
  if (!name.empty() && name.size() <= longest && std::ranges::all_of(name, is_legal)) return {};
  return fail(R"("{}" cannot be a topic, whose name is up to {} letters, digits and . _ -{})", name,
              longest,
              name.contains(',')   ? "; write several as a list, [a, b]"
              : name.contains('*') ? "; start a pattern with ^"
                                   : "");
}

std::vector<Option> connection_options() {
  return {{.name = "brokers",
           .type = Type::list,
           .help = "Where to reach Kafka, as `host:port`. One text with commas works too.",
           .required = true,
           .children = {{.name = "broker", .required = true, .check = check_brokers}}},
          tls_option(),
          sasl_option(),
          properties_option()};
}

Properties read_connection(const Value& owner, Problems& problems) {
  Properties connection;
  if (owner["brokers"].given) connection["bootstrap.servers"] = join(owner["brokers"].texts(), ",");
  read_security(owner, connection, problems);
  for (const Value& property : owner["properties"].children) {
    if (property) connection[property.key] = property.text;
  }
  return connection;
}

std::vector<Option> source_options() {
  std::vector<Option> options = connection_options();
  options.insert(
      options.begin() + 1,
      {{.name = "topics",
        .type = Type::list,
        .help = "What to read. An entry that starts with `^` is a POSIX extended pattern.",
        .required = true,
        .children = {{.name = "topic", .check = check_topic_or_pattern}}},
       {.name = "group", .help = "The consumer group, which holds the offsets.", .required = true},
       {.name = "start_from",
        .help = "Where a partition with no commit starts: `earliest`, `latest`, a time such as "
                "`2026-03-15T08:00:00Z`, or `error` to stop.",
        .fallback = "earliest",
        .check = check_start},
       {.name = "out_of_range",
        .type = Type::choice,
        .help = "What to do when the log no longer holds the committed offset.",
        .fallback = "error",
        .words = reset_words},
       {.name = "protocol",
        .type = Type::choice,
        .help = "The group protocol. `consumer` is KIP-848.",
        .fallback = "classic",
        .words = {"classic", "consumer"}},
       {.name = "assignor",
        .type = Type::choice,
        .help = "How partitions are shared out. `classic` takes the first three; `consumer` "
                "takes `range` and `uniform`.",
        .computed_default = "`cooperative-sticky`, or with `consumer` the broker's",
        .words = {"cooperative-sticky", "roundrobin", "range", "uniform"}},
       {.name = "instance_id",
        .help = "Makes the member static: if it is back within its session, it gets its "
                "partitions again with no rebalance. Each member needs its own."}});
  return options;
}

SourceSettings read_source_settings(const Value& source, const std::string& pipeline_name,
                                    Problems& problems) {
  SourceSettings settings{.topics = source["topics"].texts(),
                          .group = source["group"].text,
                          .start_from = to_reset(source["start_from"].text),
                          .out_of_range = to_reset(source["out_of_range"].text)};
  if (const auto time = parse_time(source["start_from"].text)) {
    settings.start_time = std::chrono::floor<Duration>(*time);
  }
  settings.connection = read_connection(source, problems);
  settings.connection.emplace("client.id", pipeline_name + "-" + host_name());
  settings.membership["group.id"] = settings.group;
  if (const auto& id = source["instance_id"].text; !id.empty())
    settings.membership["group.instance.id"] = id;
  read_protocol(source, settings.membership, problems);
  return settings;
}

}  // namespace penstock::kafka
