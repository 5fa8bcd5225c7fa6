#include "kafka/commit_list.h"

#include <algorithm>

namespace penstock::kafka {

PartitionList to_commit_list(const Offsets& offsets, const MetadataByPartition& metadata) {
  PartitionList list = to_list(offsets);
  for (auto& entry : std::span{list->elems, offsets.size()}) {
    const auto found = metadata.find({entry.topic, entry.partition});
    if (found == metadata.end()) continue;
    const std::string text = found->second.format(entry.offset);
    // The list frees this buffer.
    entry.metadata = rd_kafka_mem_malloc(nullptr, text.size());
    entry.metadata_size = text.size();
    std::ranges::copy(text, static_cast<char*>(entry.metadata));
  }
  return list;
}

Commits to_commits(const rd_kafka_topic_partition_list_t* list) {
  Commits commits;
  for (const auto& entry : entries(list)) {
    if (entry.offset < 0) continue;
    const auto text = to_bytes(entry.metadata, entry.metadata_size).value_or("");
    commits[{entry.topic, entry.partition}] = {entry.offset,
                                               CommitMetadata::parse(text, entry.offset)};
  }
  return commits;
}

}  // namespace penstock::kafka
