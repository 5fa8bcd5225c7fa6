#pragma once

#include <array>

#include "kafka/admin.h"
#include "kafka/lag.h"
#include "kafka/topic_reader.h"

namespace penstock {

struct LagSample {
  [[nodiscard]] static Result<LagSample> take(kafka::TopicReader& reader);

  TimePoint at;
  std::vector<kafka::Lag> lags;
  kafka::Group group;
};

// What one sample shows, and what has changed since an earlier one.
struct LagReport {
  enum class Trend : uint8_t { unknown, none, steady, growing, shrinking };
  static constexpr std::array trend_names{"unknown", "none", "steady", "growing", "shrinking"};

  struct Row {
    kafka::Lag lag;
    std::optional<kafka::GroupMember> owner;
    // Offsets a second.
    std::optional<double> arriving;
    // The partition's arrival rate or lag is over three times the average of its topic's other
    // partitions.
    bool is_hot = false;
  };

  // `earlier` may be null.
  LagReport(const LagSample& latest, const LagSample* earlier, Duration commit_interval);

  std::vector<Row> rows;
  std::string group_state;
  size_t members = 0;
  int64_t records = 0;
  Duration age{0};
  Trend trend = Trend::unknown;
  // Offsets a second.
  std::optional<double> arriving;
  std::optional<double> committing;
  // Set only if the lag is zero or is shrinking.
  std::optional<Duration> time_to_catch_up;
};

}  // namespace penstock
