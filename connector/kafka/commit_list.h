#pragma once

#include "kafka/commit_metadata.h"
#include "kafka/handles.h"

// Commits in librdkafka's terms. Only kafka/ includes this.
namespace penstock::kafka {

using GroupMetadata =
    Handle<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>;

// What a `Membership` points to.
struct MemberSnapshot {
  GroupMetadata group;
  MetadataByPartition metadata;
};

// The offsets, each with its metadata if it has any.
[[nodiscard]] PartitionList to_commit_list(const Offsets& offsets,
                                           const MetadataByPartition& metadata);

// Leaves out the partitions that have no commit.
[[nodiscard]] Commits to_commits(const rd_kafka_topic_partition_list_t* list);

}  // namespace penstock::kafka
