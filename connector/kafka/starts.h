#pragma once

#include <set>

#include "kafka/group_history.h"

// Works out where partitions start, for a member and for the commands that show what a member would
// do. Each call waits for the brokers. Only kafka/ includes this.
namespace penstock::kafka {

struct Starts {
  Offsets all;
  // The starts that must be committed before anything is read.
  Offsets uncommitted;
  // The partitions whose start `out_of_range` chose.
  std::set<Partition> expired;
  // The partitions that have no commit and are younger than the group, and so start at their
  // beginning.
  std::set<Partition> added;
  // How many partitions had a commit that has expired or was deleted.
  size_t resets = 0;
  // The metadata to store with each partition's commits.
  MetadataByPartition metadata;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Chooses the starts by the group's commits, `start_from` and `out_of_range`.
[[nodiscard]] Positions::Answer<Starts> find_starts(Positions positions, GroupHistory& history,
                                                    const std::vector<Partition>& partitions,
                                                    Deadline deadline);

// The same for partitions that have no commit. With `start_from: error`, returns their beginnings.
[[nodiscard]] Positions::Answer<Starts> find_first_starts(Positions positions,
                                                          GroupHistory& history,
                                                          const std::vector<Partition>& partitions,
                                                          Deadline deadline);

// Why `offset` cannot be read, with how many records are gone, and the remedy.
[[nodiscard]] std::string explain_out_of_range(Client& client, const Partition& partition,
                                               Offset offset);

}  // namespace penstock::kafka
