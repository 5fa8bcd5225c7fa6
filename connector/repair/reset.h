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
  // The requested offset lies outside the log, so `to` is the log's beginning or end.
  bool is_clamped = false;
  // The stored offset of each exactly-once sink that has one, by the sink's name.
  std::map<std::string, Offset> stored;
};

// Changes nothing.
[[nodiscard]] Result<std::vector<Move>> plan_reset(const Plan& plan, kafka::TopicReader& reader,
                                                   const ResetRequest& request);

// Fails while the group has members.
[[nodiscard]] Result<> check_group_is_empty(kafka::TopicReader& reader);

// Moves the sinks' offsets first, and then the group's. If the reset is interrupted, a sink that is
// behind the group stops the pipeline. In the other order, a sink would silently skip records.
[[nodiscard]] Result<> execute_reset(const Plan& plan, kafka::TopicReader& reader,
                                     const std::vector<Move>& moves, bool moves_sinks);

}  // namespace penstock
