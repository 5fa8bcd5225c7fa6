#include "kafka/group_history.h"

#include <algorithm>

#include "base/text.h"
#include "kafka/subscription.h"

namespace penstock::kafka {
namespace {

// Limits `GroupOrigin::waiting`, because each commit carries that list.
constexpr size_t most_waiting = 16;

std::string hash_of(std::vector<std::string> entries) {
  std::ranges::sort(entries);
  return name_hash(join(entries, "\n"));
}

// If a topic's commits disagree, the values that skip the fewest records win. A commit without
// metadata shows only that the group was reading the topic, so any partition without a commit
// counts as added later.
std::map<std::string, TopicOrigin> stored_origins(const Commits& commits) {
  std::map<std::string, TopicOrigin> origins;
  for (const auto& [partition, commit] : commits) {
    const TopicOrigin own = commit.metadata ? commit.metadata->topic : TopicOrigin{};
    TopicOrigin& origin = origins.try_emplace(partition.topic, own).first->second;
    origin = {std::min(origin.old_partitions, own.old_partitions),
              std::min(origin.since, own.since)};
  }
  return origins;
}

}  // namespace

bool GroupHistory::Origins::exists(const Partition& partition) const {
  const auto found = partition_counts.find(partition.topic);
  return found != partition_counts.end() && partition.number < found->second;
}

bool GroupHistory::Origins::is_added(const Partition& partition) const {
  return partition.number >= metadata_for(partition).topic.old_partitions;
}

CommitMetadata GroupHistory::Origins::metadata_for(const Partition& partition) const {
  const auto found = topics.find(partition.topic);
  return {group, found != topics.end() ? found->second : TopicOrigin{}};
}

GroupHistory::GroupHistory(Positions positions, Describe describe)
    : positions_(positions),
      describe_(std::move(describe)),
      settings_(positions.settings()),
      entries_(hash_of(settings_.topics)) {}

void GroupHistory::note_first_partitions(std::vector<Partition> partitions) {
  first_partitions_ = std::move(partitions);
}

int32_t GroupHistory::first_count(const std::string& topic, int32_t count) const {
  if (!first_partitions_) return count;
  return static_cast<int32_t>(std::ranges::count(*first_partitions_, topic, &Partition::topic));
}

Positions::Answer<Commits> GroupHistory::read_commits(const Cluster& cluster,
                                                      const std::vector<Partition>& subscribed,
                                                      Deadline deadline) {
  auto commits = positions_.commits_with_metadata(subscribed, deadline);
  if (!commits || !commits->empty() || !may_skip_records(settings_)) return commits;
  // The group may have commits for topics that the pipeline file named earlier.
  std::vector<Partition> others;
  others.reserve(cluster.topics.size());
  for (const auto& [topic, count] : cluster.topics) others.push_back({topic, 0});
  commits = positions_.commits_with_metadata(others, deadline);
  if (!commits && commits.error().is_final) return Commits{};
  return commits;
}

bool GroupHistory::postdates_any(const Commits& commits, const std::string& topic) const {
  const std::string hash = name_hash(topic);
  return std::ranges::any_of(commits, [&](const auto& each) {
    const auto& metadata = each.second.metadata;
    return metadata && is_current(*metadata) &&
           std::ranges::count(metadata->group.waiting, hash) == 0;
  });
}

Positions::Answer<bool> GroupHistory::has_only_younger_records(const std::string& topic,
                                                               int32_t count, UnixMillis time,
                                                               Deadline deadline) {
  std::vector<Partition> partitions;
  partitions.reserve(static_cast<size_t>(count));
  for (int32_t number = 0; number < count; ++number) partitions.push_back({topic, number});
  const auto beginnings = positions_.beginnings(partitions, deadline);
  if (!beginnings) return std::unexpected(beginnings.error());
  // Once retention has deleted records, an old topic can also have only young ones.
  if (std::ranges::any_of(*beginnings, [](const auto& each) { return each.second > 0; }))
    return false;
  const auto younger = positions_.at_time(partitions, time, deadline);
  const auto all = younger ? positions_.at_time(partitions, UnixMillis{}, deadline) : younger;
  if (!all) return std::unexpected(all.error());
  return std::ranges::all_of(*younger,
                             [&](const auto& each) { return each.second <= all->at(each.first); });
}

Positions::Answer<GroupHistory::Origins> GroupHistory::read(const std::vector<Partition>& taken,
                                                            Deadline deadline) {
  const UnixMillis now = wall_time();

  const auto cluster = describe_ ? describe_(deadline) : positions_.cluster(deadline);
  if (!cluster) return std::unexpected(cluster.error());
  Subscription subscription{settings_.topics, settings_.excluded_topic};
  subscription.update(cluster->topics);
  const auto commits = read_commits(*cluster, subscription.partitions(cluster->topics), deadline);
  if (!commits) return std::unexpected(commits.error());

  Origins origins{.topics = stored_origins(*commits), .partition_counts = cluster->topics};
  for (const auto& [partition, commit] : *commits) {
    origins.committed.insert(partition.topic);
    note_commit(partition);
    if (!commit.metadata) continue;
    const UnixMillis start = commit.metadata->group.first_start;
    first_start_ = std::min(first_start_.value_or(start), start);
  }
  for (const Partition& partition : seen_committed_) {
    if (commits->contains(partition)) continue;
    origins.forgotten.insert(partition.topic);
    origins.topics[partition.topic] = {};
  }
  origins.group = {first_start_.value_or(now), entries_};

  for (const std::string& topic : subscription.topics()) {
    if (origins.topics.contains(topic)) continue;
    const int32_t count = cluster->topics.at(topic);
    TopicOrigin& origin = origins.topics[topic] = {first_count(topic, count), now};
    if (settings_.start_from == Reset::earliest || postdates_any(*commits, topic)) origin = {};
    if (origin.old_partitions == 0) continue;
    if (std::ranges::count(taken, topic, &Partition::topic) == 0) {
      origins.group.waiting.push_back(name_hash(topic));
    } else if (first_start_ && may_skip_records(settings_)) {
      const auto is_younger = has_only_younger_records(topic, count, *first_start_, deadline);
      if (!is_younger) return std::unexpected(is_younger.error());
      if (*is_younger) origin = {};
    }
  }
  if (origins.group.waiting.size() > most_waiting) origins.group = {origins.group.first_start};
  return origins;
}

}  // namespace penstock::kafka
