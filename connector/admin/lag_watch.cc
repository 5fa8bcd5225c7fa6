#include "admin/lag_watch.h"

#include "base/wakeup.h"
#include "kafka/subscription.h"

namespace penstock::admin {

using namespace std::chrono_literals;

LagWatch::LagWatch(StatusSource status, Options options)
    : status_(std::move(status)),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void LagWatch::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "lag");

  for (TimePoint last; !stop.stop_requested();) {
    const Status status = status_();
    const auto interval = options_.interval(*status.plan);
    // A reload may change the interval.
    Deadline wake = Clock::now() + 1s;
    if (interval && status.phase != Status::Phase::starting) {
      if (last == TimePoint{} || Clock::now() >= last + *interval) {
        last = Clock::now();
        std::vector<Partition> partitions;
        std::ranges::transform(status.partitions, std::back_inserter(partitions),
                               &Status::PartitionStatus::partition);
        auto found = read_lag(*status.plan, partitions);
        if (!found) reader_.reset();
        const auto done = found ? options_.on_reading(*status.plan, std::move(*found))
                                : std::unexpected(found.error());
        if (!done)
          throttle_.write(LogLevel::warn, fmt::format("cannot {}: {}. The pipeline keeps running",
                                                      options_.purpose, done.error()));
      }
      wake = std::min(wake, last + *interval);
    }
    sleep_until(wake, stop);
  }
}

Result<LagReading> LagWatch::read_lag(const Plan& plan, const std::vector<Partition>& partitions) {
  if (!reader_) {
    auto opened = kafka::TopicReader::open(plan.source);
    if (!opened) return std::unexpected(opened.error());
    reader_ = std::move(*opened);
  }
  // A refresh lists every topic of the cluster, so it is done rarely.
  if (Clock::now() >= next_refresh_) {
    if (auto refreshed = reader_->refresh(); !refreshed) return std::unexpected(refreshed.error());
    next_refresh_ = Clock::now() + 30s;
  }
  auto lags = (options_.needs_ages ? kafka::measure_lag : kafka::count_lag)(*reader_, partitions);
  if (!lags) return std::unexpected(lags.error());
  LagReading found{wall_time(), std::move(*lags)};
  kafka::Subscription subscription{plan.source.topics, plan.source.excluded_topic};
  subscription.update(reader_->cluster().topics);
  for (const std::string& topic : subscription.topics())
    found.partition_counts[topic] = reader_->partitions(topic).size();
  return found;
}

LagWatch::Options snapshot_options() {
  const auto write = [](const Plan& plan, const LagReading& reading) -> Result<> {
    if (reading.lags.empty()) return {};
    LagSnapshot snapshot{plan.lag_snapshots->table, plan.source.group, reading.at};
    for (const kafka::Lag& lag : reading.lags)
      snapshot.rows.push_back({lag.partition, lag.end, lag.committed});
    const size_t sink = plan.lag_snapshots->sink;
    const auto written = plan.sinks[sink].sink->lag_table()->write_lag(
        snapshot, Clock::now() + plan.delivery.sinks[sink].timeout);
    if (!written) return std::unexpected(written.error().message);
    return {};
  };
  return {.interval =
              [](const Plan& plan) {
                return plan.lag_snapshots ? std::optional{plan.lag_snapshots->every} : std::nullopt;
              },
          .needs_ages = false,
          .on_reading = write,
          .purpose = "write a lag snapshot"};
}

}  // namespace penstock::admin
