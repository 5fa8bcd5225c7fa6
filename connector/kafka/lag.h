#pragma once

#include <optional>
#include <vector>

#include "kafka/topic_reader.h"

namespace penstock::kafka {

// How far the group is behind in one partition.
struct Lag {
  // Counts offsets, as Kafka's own tools do, so transaction markers and compacted records are
  // included.
  [[nodiscard]] int64_t records() const { return std::max<int64_t>(end - position, 0); }
  // The records that the log has lost before the group read them.
  [[nodiscard]] int64_t gone() const { return std::max<int64_t>(beginning - position, 0); }

  Partition partition;
  std::optional<Offset> committed;
  // The commit, or else where a member would start.
  Offset position = 0;
  Offset beginning = 0;
  Offset end = 0;
  // The age of the oldest record that the group has yet to finish, by its timestamp. 0 if there is
  // none.
  Duration age{0};
  // The partition has no commit and is younger than the group, so `start_from` does not apply.
  bool is_added = false;
};

// Reads only offsets, and leaves each `age` at 0.
[[nodiscard]] Result<std::vector<Lag>> count_lag(TopicReader& reader,
                                                 const std::vector<Partition>& partitions);
// Also sets `age`, for which it reads one record of each partition that is behind.
[[nodiscard]] Result<std::vector<Lag>> measure_lag(TopicReader& reader,
                                                   const std::vector<Partition>& partitions);

[[nodiscard]] int64_t total_records(const std::vector<Lag>& lags);
[[nodiscard]] Duration highest_age(const std::vector<Lag>& lags);

}  // namespace penstock::kafka
