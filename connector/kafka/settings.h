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
  // What the consumer needs beside.
  Properties membership;
  std::vector<std::string> topics;
  std::string group;
  Reset start_from = Reset::earliest;
  UnixMillis start_time;
  Reset out_of_range = Reset::error;
  // Neither it nor its replay history is consumed, whatever the patterns match.
  std::string excluded_topic;
  // A sink commits the group's offsets within its transactions.
  bool commits_in_transactions = false;
};

struct DeadLetterTopic {
  std::string name;
  bool create = true;
  // Negative for ever.
  Duration retention{0};
};

// The topic that says which of those dead letters were replayed.
[[nodiscard]] inline std::string history_topic_of(const std::string& dead_letter_topic) {
  return dead_letter_topic + ".replays";
}

[[nodiscard]] Result<> check_topic_name(const config::Value& topic);

}  // namespace penstock::kafka
