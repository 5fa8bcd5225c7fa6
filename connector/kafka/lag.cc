#include "kafka/lag.h"

namespace penstock::kafka {

Result<std::vector<Lag>> count_lag(TopicReader& reader, const std::vector<Partition>& partitions) {
  // The ends are read last, so that no commit can be beyond its end.
  const auto commits = reader.commits(partitions);
  const auto beginnings = commits ? reader.beginnings(partitions) : commits;
  const auto ends = beginnings ? reader.ends(partitions) : beginnings;
  if (!ends) return std::unexpected(ends.error());
  std::vector<Partition> fresh = partitions;
  std::erase_if(fresh, [&](const Partition& each) { return commits->contains(each); });
  const auto starts = reader.first_starts(fresh);
  if (!starts) return std::unexpected(starts.error());

  std::vector<Lag> lags;
  lags.reserve(partitions.size());
  for (const Partition& partition : partitions) {
    const auto committed =
        commits->contains(partition) ? std::optional{commits->at(partition)} : std::nullopt;
    const Offset end = ends->at(partition);
    lags.push_back(
        {.partition = partition,
         .committed = committed,
         .position = committed ? *committed : std::min(starts->offsets.at(partition), end),
         .beginning = beginnings->at(partition),
         .end = end,
         .is_added = starts->added.contains(partition)});
  }
  return lags;
}

Result<std::vector<Lag>> measure_lag(TopicReader& reader,
                                     const std::vector<Partition>& partitions) {
  auto lags = count_lag(reader, partitions);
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
  if (const auto read = reader.read(from, until, note_age, 1); !read)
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
