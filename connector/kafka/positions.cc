#include "kafka/positions.h"

#include <set>

#include "kafka/commit_list.h"

namespace penstock::kafka {
namespace {

// One by one, since a request for all topics can make a member rejoin its group.
void refresh_topics(Client& client, const std::vector<Partition>& partitions, Deadline deadline) {
  std::set<std::string> names;
  for (const Partition& partition : partitions) names.insert(partition.topic);
  for (const std::string& name : names) {
    const Topic topic{rd_kafka_topic_new(client.get(), name.c_str(), nullptr)};
    const rd_kafka_metadata_t* answer = nullptr;
    if (topic && rd_kafka_metadata(client.get(), 0, topic.get(), &answer,
                                   milliseconds_until(deadline)) == RD_KAFKA_RESP_ERR_NO_ERROR)
      rd_kafka_metadata_destroy(answer);
  }
}

}  // namespace

Positions::Answer<void> Positions::check(rd_kafka_resp_err_t error, const PartitionList& list) {
  error = first_error(error, list.get());
  if (error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
      error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
    return std::unexpected(
        Error{fmt::format(R"({}; allow this user to read the topics and the group "{}")",
                          rd_kafka_err2str(error), settings_.group),
              true});
  }
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return std::unexpected(Error{client_.explain(error)});
  return {};
}

Positions::Answer<Cluster> Positions::cluster(Deadline deadline) {
  auto cluster = client_.describe_cluster(deadline);
  if (!cluster) return std::unexpected(Error{cluster.error()});
  return std::move(*cluster);
}

Positions::Answer<Commits> Positions::commits_with_metadata(
    const std::vector<Partition>& partitions, Deadline deadline) {
  if (partitions.empty()) return {};
  const PartitionList list = to_list(partitions);
  auto answer =
      check(rd_kafka_committed(client_.get(), list.get(), milliseconds_until(deadline)), list);
  if (answer) return to_commits(list.get());
  // If an ACL denies the group, the library keeps looking for the coordinator and reports only a
  // timeout.
  if (answer.error().message == rd_kafka_err2str(RD_KAFKA_RESP_ERR__TIMED_OUT))
    answer.error().message += fmt::format(
        R"(; if Kafka has ACLs, allow this user to read the group "{}")", settings_.group);
  return std::unexpected(answer.error());
}

Positions::Answer<Offsets> Positions::commits(const std::vector<Partition>& partitions,
                                              Deadline deadline) {
  const auto found = commits_with_metadata(partitions, deadline);
  if (!found) return std::unexpected(found.error());
  Offsets offsets;
  for (const auto& [partition, commit] : *found) offsets[partition] = commit.offset;
  return offsets;
}

Positions::Answer<Offsets> Positions::look_up(const std::vector<Partition>& partitions,
                                              int64_t time, Deadline deadline) {
  if (partitions.empty()) return {};
  PartitionList list;
  const auto ask = [&] {
    list = to_list(partitions, time);
    const auto error =
        rd_kafka_offsets_for_times(client_.get(), list.get(), milliseconds_until(deadline));
    return first_error(error, list.get());
  };
  auto error = ask();
  // The library's cached metadata may lack a new partition.
  if (error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION) {
    refresh_topics(client_, partitions, deadline);
    error = ask();
  }
  const auto answer = check(error, list);
  if (!answer) return std::unexpected(answer.error());
  Offsets offsets;
  for (const auto& entry : entries(list.get())) {
    if (entry.offset >= 0) offsets[{entry.topic, entry.partition}] = entry.offset;
  }
  if (time < 0 && offsets.size() < partitions.size())
    return std::unexpected(Error{"a partition has no leader"});
  return offsets;
}

Positions::Answer<Offsets> Positions::beginnings(const std::vector<Partition>& partitions,
                                                 Deadline deadline) {
  return look_up(partitions, RD_KAFKA_OFFSET_BEGINNING, deadline);
}

Positions::Answer<Offsets> Positions::ends(const std::vector<Partition>& partitions,
                                           Deadline deadline) {
  return look_up(partitions, RD_KAFKA_OFFSET_END, deadline);
}

Positions::Answer<Offsets> Positions::at_time(const std::vector<Partition>& partitions,
                                              UnixMillis time, Deadline deadline) {
  // The ends come first, so that a record that arrives between the two questions is not skipped.
  auto offsets = ends(partitions, deadline);
  if (!offsets) return offsets;
  auto found = look_up(partitions, std::max<int64_t>(time.time_since_epoch().count(), 0), deadline);
  if (found) found->merge(*offsets);
  return found;
}

}  // namespace penstock::kafka
