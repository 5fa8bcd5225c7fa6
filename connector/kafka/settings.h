#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/log.h"
#include "config/option.h"

namespace penstock::kafka {

// librdkafka's names and values.
using Properties = std::map<std::string, std::string>;

enum class Reset : uint8_t { error, earliest, latest, time };

struct SourceSettings {
  // For the clients that are made from these settings.
  Logger log;
  // Brokers, security and the user's own properties: what the consumer and the producer share.
  Properties connection;
  // The group's properties, which only the consumer needs.
  Properties membership;
  std::vector<std::string> topics;
  std::string group;
  Reset start_from = Reset::earliest;
  UnixMillis start_time;
  Reset out_of_range = Reset::error;
  // The dead-letter topic. No pattern matches it or its replay history.
  std::string excluded_topic;
  // A sink commits the group's offsets within its transactions.
  bool commits_in_transactions = false;
};

struct DeadLetterTopic {
  std::string name;
  bool create = true;
  // A negative value keeps the dead letters for ever.
  Duration retention{0};
};

// The name of the replay history: the topic that says which dead letters were replayed.
[[nodiscard]] inline std::string history_topic_of(const std::string& dead_letter_topic) {
  return dead_letter_topic + ".replays";
}

[[nodiscard]] Result<> check_topic_name(const config::Value& topic);

}  // namespace penstock::kafka
