#pragma once

#include "checks/lag_limits.h"
#include "checks/lag_tracker.h"
#include "repair/replay_history.h"

namespace penstock {

// How a pipeline is doing, as far as Kafka can tell.
struct PipelineHealth {
  // The worst first. Only the last two are well.
  enum class State : uint8_t {
    invalid,
    conflict,
    unknown,
    rejecting,
    stopped,
    stalled,
    behind,
    rebalancing,
    running
  };
  static constexpr std::array state_names{"invalid",   "conflict",    "unknown",
                                          "rejecting", "stopped",     "stalled",
                                          "behind",    "rebalancing", "running"};

  [[nodiscard]] bool is_well() const { return state >= State::rebalancing; }

  State state = State::running;
  // Empty if it is well.
  std::string problem;
  // Empty unless Kafka has answered.
  std::optional<LagReport> lag;
  uint64_t pending_letters = 0;
  // The dead-letter topic has older records than those that were counted.
  bool has_more_letters = false;
};

struct HealthLimits {
  LagLimits lag;
  std::optional<uint64_t> max_pending_letters;
};

// Looks at one pipeline from any machine. Used by one thread at a time.
class PipelineProbe {
 public:
  // Of each partition of the dead-letter topic.
  static constexpr Offset most_letters_read = 10'000;

  PipelineProbe(const Plan& plan, HealthLimits limits)
      : plan_(plan), limits_(limits), tracker_(plan) {}

  // From the second call on, the result has a trend.
  [[nodiscard]] PipelineHealth measure();

 private:
  struct PendingLetters {
    // Of the dead-letter topic, when it was read.
    Offsets ends;
    bool are_more = false;
    uint64_t count = 0;
    // Of their records.
    std::map<Partition, std::set<Offset>> offsets;
    std::string latest_error;
  };

  Result<> read_letters();
  // How many of the latest records are dead letters, if that is all of them. Otherwise 0.
  [[nodiscard]] size_t rejected_in_a_row() const;
  [[nodiscard]] bool is_stalled(const LagReport& lag) const;
  [[nodiscard]] std::pair<PipelineHealth::State, std::string> judge(const LagReport& lag) const;

  const Plan& plan_;
  HealthLimits limits_;
  LagTracker tracker_;
  std::unique_ptr<ReplayHistory> history_;
  PendingLetters letters_;
};

}  // namespace penstock
