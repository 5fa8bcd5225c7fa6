#include "kafka/consumer_properties.h"

#include <algorithm>

#include "base/units.h"
#include "kafka/library.h"

namespace penstock::kafka {

namespace {

constexpr const char* refresh_key = "topic.metadata.refresh.interval.ms";
constexpr Duration usual_refresh{30'000};

size_t size_in(const Properties& properties, const std::string& name, size_t otherwise) {
  const auto given = properties.find(name);
  const auto size = given != properties.end() ? parse_integer(given->second) : std::nullopt;
  return size ? static_cast<size_t>(*size) : otherwise;
}

// The library refuses a `fetch.max.bytes` below `message.max.bytes`, so both are lowered. Large
// records still arrive: a broker always sends at least one whole batch, and a consumer reads it
// whatever its size.
void set_fetch_size(Properties& properties, size_t size) {
  constexpr size_t least = 1000;
  constexpr size_t usual_message_limit = 1'000'000;
  size = std::max(size, least);
  properties["fetch.max.bytes"] = std::to_string(size);
  if (size < size_in(properties, "message.max.bytes", usual_message_limit))
    properties["message.max.bytes"] = std::to_string(size);
}

}  // namespace

size_t fetch_size_of(const Properties& connection) {
  return size_in(connection, "fetch.max.bytes",
                 std::max<size_t>(MiB, size_in(connection, "message.max.bytes", 0)));
}

bool is_classic(const SourceSettings& settings) {
  const auto protocol = settings.membership.find("group.protocol");
  return protocol == settings.membership.end() || protocol->second != "consumer";
}

std::optional<Duration> own_refresh_interval(const SourceSettings& settings) {
  const auto given = settings.connection.find(refresh_key);
  const Duration interval = given == settings.connection.end()
                                ? usual_refresh
                                : Duration{parse_integer(given->second).value_or(0)};
  return is_classic(settings) && interval > Duration{0} ? std::optional{interval} : std::nullopt;
}

Properties consumer_properties(const SourceSettings& settings) {
  Properties properties = settings.connection;
  // Prefetch is the queue plus one fetch from each broker, which grows as it is decompressed.
  properties.merge(Properties{{"queued.max.messages.kbytes", "4096"},
                              {"queued.min.messages", "20000"},
                              {"fetch.wait.max.ms", "100"},
                              {refresh_key, std::to_string(usual_refresh.count())},
                              {"socket.keepalive.enable", "true"},
                              {"socket.nagle.disable", "true"},
                              {"check.crcs", "true"},
                              {"isolation.level", "read_committed"}});
  set_fetch_size(properties, fetch_size_of(settings.connection));
  if (library_is_at_least(2, 2)) properties.emplace("fetch.queue.backoff.ms", "5");

  for (const auto& [name, value] : settings.membership) properties[name] = value;
  if (own_refresh_interval(settings)) properties[refresh_key] = "-1";
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["enable.partition.eof"] = "true";
  properties["auto.offset.reset"] = settings.out_of_range == Reset::error      ? "error"
                                    : settings.out_of_range == Reset::earliest ? "earliest"
                                                                               : "latest";
  // For `FetchMonitor`. These lines come with changes of state, and not with each fetch.
  properties["debug"] += properties["debug"].empty() ? "topic" : ",topic";
  // For `JoinWatch`.
  if (is_classic(settings)) properties["debug"] += ",cgrp";
  properties.erase("log_level");
  return properties;
}

Properties non_member_properties(const SourceSettings& source) {
  Properties properties = source.connection;
  properties["group.id"] = source.membership.at("group.id");
  properties["enable.auto.commit"] = "false";
  properties["enable.partition.eof"] = "true";
  properties["auto.offset.reset"] = "earliest";
  properties["fetch.wait.max.ms"] = "10";
  properties["max.partition.fetch.bytes"] = std::to_string(256 * KiB);
  set_fetch_size(properties, std::min<size_t>(fetch_size_of(source.connection), 2 * MiB));
  properties["queued.max.messages.kbytes"] = "2048";
  properties["queued.min.messages"] = "4000";
  if (library_is_at_least(2, 2)) properties["fetch.queue.backoff.ms"] = "5";
  return properties;
}

Properties peeking_properties(const SourceSettings& source) {
  Properties properties = non_member_properties(source);
  set_fetch_size(properties, std::min<size_t>(fetch_size_of(source.connection), 8 * KiB));
  return properties;
}

Properties impatient_properties(const SourceSettings& source) {
  Properties properties = non_member_properties(source);
  properties["isolation.level"] = "read_uncommitted";
  return properties;
}

}  // namespace penstock::kafka
