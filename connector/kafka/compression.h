#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kafka/settings.h"
#include "record/message.h"

// librdkafka unpacks all of a fetch at once, and has no limit for the result. Only a smaller fetch
// lowers that peak, and its size is fixed when a client is made.
namespace penstock::kafka {

// A compression ratio at which a fetch takes too much memory.
struct HighCompression {
  // Empty if fetches of the source's size are harmless at that ratio.
  [[nodiscard]] static std::optional<HighCompression> judge(size_t ratio,
                                                            const SourceSettings& source);

  // The ratio, the peak, and the setting that lowers it.
  [[nodiscard]] std::string describe() const;

  size_t ratio = 0;
  size_t peak = 0;
  // A `fetch.max.bytes` that keeps the peak low.
  size_t fetch_size = 0;
};

// Reads a few kilobytes from some of the partitions, at the group's commit or else at the
// beginning, on a connection of its own. What has not arrived within two seconds is not judged.
[[nodiscard]] std::optional<HighCompression> sample_compression(
    const SourceSettings& source, const std::vector<Partition>& partitions, const Offsets& commits);

}  // namespace penstock::kafka
