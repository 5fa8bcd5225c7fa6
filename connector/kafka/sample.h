#pragma once

#include <cstdint>

#include "base/units.h"
#include "kafka/topic_reader.h"

namespace penstock::kafka {

enum class SampleFrom : uint8_t { latest, earliest, committed };

// An empty list allows any.
struct PartitionFilter {
  // The source's partitions that pass. It is an error if none does.
  [[nodiscard]] Result<std::vector<Partition>> apply(const TopicReader& reader) const;

  std::vector<std::string> topics;
  std::vector<int32_t> numbers;
};

struct SampleRequest {
  size_t count = 0;
  SampleFrom from = SampleFrom::latest;
  // Replaces `from`: the records from this offset on.
  std::optional<Offset> offset;
  PartitionFilter partitions;
  // If it is set, it is asked about up to `searched` offsets of each partition.
  std::function<Result<bool>(const Message&)> matches;
  Offset searched = 0;
  // The sample always has room for one record.
  size_t most_bytes = 64 * MiB;
};

// Up to `count` records of the source's topics, each in a chunk of its own: the
// newest, the first, or those that the group would read next.
[[nodiscard]] Result<std::vector<std::shared_ptr<const Chunk>>> take_sample(
    TopicReader& reader, const SampleRequest& request);

}  // namespace penstock::kafka
