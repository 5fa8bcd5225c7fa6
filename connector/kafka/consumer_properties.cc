#include "kafka/consumer_properties.h"

#include <algorithm>

#include "base/units.h"
#include "kafka/library.h"

namespace penstock::kafka {

bool must_watch_joins(const SourceSettings& settings) {
  const auto assignor = settings.membership.find("partition.assignment.strategy");
  return !library_is_at_least(2, 10) && assignor != settings.membership.end() &&
         assignor->second == "cooperative-sticky";
}

Properties consumer_properties(const SourceSettings& settings) {
  Properties properties = settings.connection;
  const auto given = [&](const char* name) {
    return properties.contains(name) ? parse_integer(properties.at(name)).value_or(0) : 0;
  };
  // Prefetch is the queue plus one fetch from each broker, which grows as it is decompressed.
  properties.merge(Properties{
      {"queued.max.messages.kbytes", "8192"},
      {"queued.min.messages", "20000"},
      {"fetch.max.bytes", std::to_string(std::max<int64_t>(2 * MiB, given("message.max.bytes")))},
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
  properties["max.partition.fetch.bytes"] = "16384";
  properties["queued.max.messages.kbytes"] = "8192";
  return properties;
}

}  // namespace penstock::kafka
