#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "kafka/lag.h"
#include "runtime/status.h"

namespace penstock::admin {

// Thread-safe.
using StatusSource = std::function<Status()>;

// The lag of one member's partitions.
struct LagReading {
  UnixMillis at;
  std::vector<kafka::Lag> lags;
  // The number of partitions of each source topic, including those of other members.
  std::map<std::string, size_t> partition_counts;
};

// Measures the lag of a member's partitions at intervals, on its own thread and connection.
class LagWatch {
 public:
  struct Options {
    // How long to wait between two readings under that plan. Empty for none.
    std::function<std::optional<Duration>(const Plan&)> interval;
    bool needs_ages = true;
    // Called from the watch's thread. A failure is logged.
    std::function<Result<>(const Plan&, LagReading)> on_reading;
    // Completes the log message "cannot ...".
    std::string purpose;
  };

  LagWatch(StatusSource status, Options options);

 private:
  void run(const std::stop_token& stop);
  Result<LagReading> read_lag(const Plan& plan, const std::vector<Partition>& partitions);

  StatusSource status_;
  Options options_;
  std::unique_ptr<kafka::TopicReader> reader_;
  TimePoint next_refresh_;
  LogThrottle throttle_{status_().plan->log, 1};
  std::jthread thread_;
};

// For `lag_snapshots`.
[[nodiscard]] LagWatch::Options snapshot_options();

}  // namespace penstock::admin
