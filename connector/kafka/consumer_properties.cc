#include "kafka/consumer_properties.h"

#include <algorithm>

#include "base/units.h"
#include "kafka/library.h"

namespace penstock::kafka {

namespace {

// The library wants room for its largest message.
std::string fetch_size(const Properties& properties) {
  const auto given = properties.find("message.max.bytes");
  return std::to_string(std::max<int64_t>(
      2 * MiB, given != properties.end() ? parse_integer(given->second).value_or(0) : 0));
}

}  // namespace

bool must_watch_joins(const SourceSettings& settings) {
  const auto assignor = settings.membership.find("partition.assignment.strategy");
  return !library_is_at_least(2, 10) && assignor != settings.membership.end() &&
         assignor->second == "cooperative-sticky";
}

Properties consumer_properties(const SourceSettings& settings) {
  Properties properties = settings.connection;
  // Prefetch is the queue plus one fetch from each broker, which grows as it is decompressed.
  properties.merge(Properties{{"queued.max.messages.kbytes", "8192"},
                              {"queued.min.messages", "20000"},
                              {"fetch.max.bytes", fetch_size(properties)},
                              {"fetch.wait.max.ms", "100"},
                              {"topic.metadata.refresh.interval.ms", "30000"},
                              {"socket.keepalive.enable", "true"},
                              {"socket.nagle.disable", "true"},
                              {"check.crcs", "true"},
                              {"isolation.level", "read_committed"}});
  if (library_is_at_least(2, 2)) properties.emplace("fetch.queue.backoff.ms", "5");

  for (const auto& [name, value] : settings.membership) properties[name] = value;
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["enable.partition.eof"] = "true";
  properties["auto.offset.reset"] = settings.out_of_range == Reset::error      ? "error"
                                    : settings.out_of_range == Reset::earliest ? "earliest"
                                                                               : "latest";
  if (must_watch_joins(settings)) {
    properties["debug"] += properties["debug"].empty() ? "cgrp" : ",cgrp";
    properties.erase("log_level");
  }
  return properties;
}

Properties onlooker_properties(const SourceSettings& source) {
  Properties properties = source.connection;
  properties["group.id"] = source.membership.at("group.id");
  properties["enable.auto.commit"] = "false";
  properties["enable.partition.eof"] = "true";
  properties["auto.offset.reset"] = "earliest";
  properties["fetch.wait.max.ms"] = "10";
  properties["max.partition.fetch.bytes"] = std::to_string(256 * KiB);
  properties["fetch.max.bytes"] = fetch_size(properties);
  properties["queued.max.messages.kbytes"] = "2048";
  properties["queued.min.messages"] = "4000";
  if (library_is_at_least(2, 2)) properties["fetch.queue.backoff.ms"] = "5";
  return properties;
}

Properties impatient_properties(const SourceSettings& source) {
  Properties properties = onlooker_properties(source);
  properties["isolation.level"] = "read_uncommitted";
  return properties;
}

}  // namespace penstock::kafka
