#include "kafka/lag.h"

namespace penstock::kafka {

Result<std::vector<Lag>> count_lag(Browser& browser, const std::vector<Partition>& partitions) {
  const SourceSettings& source = browser.source();
  // The ends come last, so that no commit has passed them.
  const auto commits = browser.commits(partitions);
  const auto beginnings = commits ? browser.beginnings(partitions) : commits;
  const auto ends = beginnings ? browser.ends(partitions) : beginnings;
  if (!ends) return std::unexpected(ends.error());
  auto starts = source.start_from == Reset::latest ? ends : beginnings;
  if (source.start_from == Reset::time && commits->size() < partitions.size())
    starts = browser.at_time(partitions, source.start_time);
  if (!starts) return std::unexpected(starts.error());

  std::vector<Lag> lags;
  lags.reserve(partitions.size());
  for (const Partition& partition : partitions) {
    const auto committed =
        commits->contains(partition) ? std::optional{commits->at(partition)} : std::nullopt;
    lags.push_back({partition, committed, committed.value_or(starts->at(partition)),
                    beginnings->at(partition), ends->at(partition)});
  }
  return lags;
}

Result<std::vector<Lag>> measure_lag(Browser& browser, const std::vector<Partition>& partitions) {
  auto lags = count_lag(browser, partitions);
  if (!lags) return lags;
  Offsets from;
  Offsets until;
  std::map<Partition, Lag*> by_partition;
  for (Lag& lag : *lags) {
    from[lag.partition] = std::max(lag.position, lag.beginning);
    until[lag.partition] = lag.end;
    by_partition[lag.partition] = &lag;
  }
  const UnixMillis now = wall_time();
  const auto note_age = [&](const Message& oldest) {
    if (oldest.timestamp >= 0)
      by_partition.at(*oldest.partition)->age =
          std::max(now.time_since_epoch() - Duration{oldest.timestamp}, Duration{0});
    return true;
  };
  if (const auto read = browser.read(from, until, note_age, 1); !read)
    return std::unexpected(read.error());
  return lags;
}

int64_t total_records(const std::vector<Lag>& lags) {
  int64_t total = 0;
  for (const Lag& lag : lags) total += lag.records();
  return total;
}

Duration highest_age(const std::vector<Lag>& lags) {
  return lags.empty() ? Duration{0} : std::ranges::max(lags, {}, &Lag::age).age;
}

}  // namespace penstock::kafka
