#include "kafka/properties.h"

#include <algorithm>
#include <array>

#include "base/secrets.h"
#include "base/text.h"
#include "kafka/handles.h"
#include "kafka/library.h"

namespace penstock::kafka {
namespace {

struct Advice {
  // A property's name, or a prefix if it ends with a dot.
  std::string_view name;
  std::string_view advice;
  // The one value that does no harm, if there is one.
  std::string_view harmless;
};

constexpr std::string_view commits_early =
    "would commit records before the sinks have them, and so break the promise; remove it, and "
    "see source.commit_interval";
constexpr std::string_view weakens_letters =
    "would let a dead letter count before all in-sync replicas have it, and so break the promise; "
    "remove it";
constexpr std::string_view java_store =
    "is Java's; use source.tls with ca_file, cert_file and key_file, as PEM files";

constexpr auto refused = std::to_array<Advice>({
    {"enable.auto.commit", commits_early, "false"},
    {"auto.commit.enable", commits_early, "false"},
    {"enable.auto.offset.store", commits_early, "false"},
    {"auto.commit.interval.ms", "has no effect; use source.commit_interval"},
    {"auto.offset.reset", "is two settings here; use source.start_from and source.out_of_range"},
    {"offset.store.method", "would take the offsets out of the group; remove it"},
    {"enable.partition.eof", "is needed to commit past gaps; remove it", "true"},
    {"acks", weakens_letters, "all"},
    {"request.required.acks", weakens_letters, "all"},
    {"enable.idempotence", "is needed to keep dead letters from repeating; remove it", "true"},
    {"delivery.report.only.error", weakens_letters, "false"},
    {"transactional.id", "does not apply to the source; remove it"},
    {"group.id", "has its own key; use source.group"},
    {"bootstrap.servers", "has its own key; use source.brokers"},
    {"metadata.broker.list", "has its own key; use source.brokers"},
    {"group.instance.id", "has its own key; use source.instance_id"},
    {"group.protocol", "has its own key; use source.protocol"},
    {"group.protocol.type", "has its own key; use source.protocol"},
    {"group.remote.assignor", "has its own key; use source.assignor"},
    {"partition.assignment.strategy", "has its own key; use source.assignor"},
    {"max.poll.records", "is Java's; use a sink's batch.records, or limits.memory"},
    {"sasl.jaas.config", "is Java's; use source.sasl with mechanism, username and password"},
    {"fetch.max.wait.ms", "is Java's; write fetch.wait.max.ms"},
    {"metadata.max.idle.ms", "is Java's; remove it"},
    {"max.request.size", "is Java's; write message.max.bytes"},
    {"key.deserializer", "is Java's; use source.key_format"},
    {"value.deserializer", "is Java's; use source.format"},
    {"ssl.truststore.", java_store},
    {"ssl.keystore.type", java_store},
});

std::vector<std::string> known_names() {
  const Conf conf{rd_kafka_conf_new()};
  size_t count = 0;
  const char** dump = rd_kafka_conf_dump(conf.get(), &count);
  std::vector<std::string> names;
  for (size_t i = 0; i < count; i += 2) names.emplace_back(dump[i]);
  rd_kafka_conf_dump_free(dump, count);
  return names;
}

void remember_secret_property(const config::Value& property, const Secrets& secrets) {
  if (sounds_secret(property.key)) secrets.remember(property.text);
}

Result<> check_property(const config::Value& property) {
  // The library also accepts topic properties with the prefix "topic.".
  std::string_view name = property.key;
  if (name.starts_with("topic.")) name.remove_prefix(name.find('.') + 1);
  for (const auto& [pattern, advice, harmless] : refused) {
    const bool matches = pattern.ends_with('.') ? name.starts_with(pattern) : name == pattern;
    if (matches && (harmless.empty() || to_lower(property.text) != harmless)) {
      return fail(R"("{}" {})", property.key, advice);
    }
  }
  const auto accepted = library_accepts(property.key, property.text);
  if (accepted) return {};
  if (!accepted.error().starts_with("No such")) return fail("{}", accepted.error());
  return fail(R"(librdkafka {} has no property "{}"{})", library_version(), property.key,
              suggestion(property.key, known_names()));
}

}  // namespace

config::Option properties_option() {
  return {.name = "properties",
          .type = config::Type::map,
          .help =
              "Any librdkafka property, except those that would break the delivery guarantee. The "
              "dead-letter producer uses them too.",
          .children = {{.name = "property",
                        .remember_secrets = remember_secret_property,
                        .check = check_property}}};
}

}  // namespace penstock::kafka
