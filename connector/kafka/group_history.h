#pragma once

#include <functional>
#include <set>

#include "kafka/positions.h"

namespace penstock::kafka {

// Whether `start_from` can lie after a partition's beginning.
[[nodiscard]] inline bool may_skip_records(const SourceSettings& settings) {
  return settings.start_from == Reset::latest || settings.start_from == Reset::time;
}

// Decides whether a partition existed when the group began to read its topic, or was created later.
// Kafka keeps no such dates, so this goes by the metadata of the group's commits, and by what this
// process has seen itself. Only kafka/ includes this.
class GroupHistory {
 public:
  struct Origins {
    [[nodiscard]] bool exists(const Partition& partition) const;
    [[nodiscard]] bool is_added(const Partition& partition) const;
    [[nodiscard]] CommitMetadata metadata_for(const Partition& partition) const;

    GroupOrigin group;
    std::map<std::string, TopicOrigin> topics;
    std::map<std::string, int> partition_counts;
    // The topics for which the group has a commit.
    std::set<std::string> committed;
    // The topics that have lost commits which this process had seen, as when a topic is deleted.
    std::set<std::string> forgotten;
  };

  using Describe = std::function<Positions::Answer<Cluster>(Deadline)>;

  // The client of `positions` must not wait for open transactions. That client also describes the
  // cluster, unless `describe` is given.
  explicit GroupHistory(Positions positions, Describe describe = nullptr);

  // A running member passes the partitions that existed at its start. Any other partition counts as
  // created later.
  void note_first_partitions(std::vector<Partition> partitions);
  void note_commit(const Partition& partition) { seen_committed_.insert(partition); }

  // Whether the metadata was written for the current `source.topics`.
  [[nodiscard]] bool is_current(const CommitMetadata& metadata) const {
    return metadata.group.entries == entries_;
  }

  // Waits for the brokers. `taken` are the partitions that the caller is about to commit.
  Positions::Answer<Origins> read(const std::vector<Partition>& taken, Deadline deadline);

 private:
  Positions::Answer<Commits> read_commits(const Cluster& cluster,
                                          const std::vector<Partition>& subscribed,
                                          Deadline deadline);
  [[nodiscard]] int32_t first_count(const std::string& topic, int32_t count) const;
  [[nodiscard]] bool postdates_any(const Commits& commits, const std::string& topic) const;
  Positions::Answer<bool> has_only_younger_records(const std::string& topic, int32_t count,
                                                   UnixMillis time, Deadline deadline);

  Positions positions_;
  Describe describe_;
  const SourceSettings& settings_;
  const std::string entries_;
  std::optional<std::vector<Partition>> first_partitions_;
  std::set<Partition> seen_committed_;
  std::optional<UnixMillis> first_start_;
};

}  // namespace penstock::kafka
