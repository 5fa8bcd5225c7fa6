#pragma once

#include <cstdint>

#include "kafka/topic_reader.h"

namespace penstock::kafka {

enum class SampleFrom : uint8_t { latest, earliest, committed };

// Up to `count` records of the source's topics and up to 64 MiB, each in a chunk of its own: the
// newest, the first, or those that the group would read next.
[[nodiscard]] Result<std::vector<std::shared_ptr<const Chunk>>> take_sample(TopicReader& reader,
                                                                            SampleFrom from,
                                                                            size_t count);

}  // namespace penstock::kafka
