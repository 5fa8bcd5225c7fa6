#pragma once

#include <map>

#include "kafka/lag.h"
#include "kafka/topic_reader.h"
#include "pipeline/plan.h"

namespace penstock {

// Where `offsets reset` moves to.
struct ResetTarget {
  enum class Kind : uint8_t { earliest, latest, time, offset, shift };

  [[nodiscard]] static Result<ResetTarget> parse(std::string_view text);

  Kind kind = Kind::earliest;
  int64_t number = 0;
  UnixMillis time;
};

struct ResetRequest {
  ResetTarget to;
  // Empty for all.
  std::vector<std::string> topics;
  std::vector<int32_t> partitions;
  bool moves_sinks = true;
};

struct Move {
  kafka::Lag from;
  Offset to = 0;
  // What was asked for lies outside the log.
  bool is_clamped = false;
  // Of the exactly-once sinks that have one, by their names.
  std::map<std::string, Offset> stored;
};

// Changes nothing.
[[nodiscard]] Result<std::vector<Move>> plan_reset(const Plan& plan, kafka::TopicReader& reader,
                                                   const ResetRequest& request);

// Fails while the group has members.
[[nodiscard]] Result<> check_group_is_empty(kafka::TopicReader& reader);

// Moves the sinks and then the group. If that breaks off, a sink that lies behind the group stops
// the pipeline; in the other order it would skip records unseen.
[[nodiscard]] Result<> execute_reset(const Plan& plan, kafka::TopicReader& reader,
                                     const std::vector<Move>& moves, bool moves_sinks);

}  // namespace penstock
