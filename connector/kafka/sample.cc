#include "kafka/sample.h"

#include "base/units.h"

namespace penstock::kafka {

Result<std::vector<std::shared_ptr<const Chunk>>> take_sample(TopicReader& reader, SampleFrom from,
                                                              size_t count) {
  const auto partitions = reader.partitions();
  if (!partitions) return std::unexpected(partitions.error());
  auto starts =
      from == SampleFrom::committed ? reader.starts(*partitions) : reader.beginnings(*partitions);
  const auto ends = starts ? reader.ends(*partitions) : starts;
  if (!ends) return std::unexpected(ends.error());
  const bool wants_newest = from == SampleFrom::latest;
  for (auto& [partition, start] : *starts) {
    // Go back twice `count`, since a transaction marker may follow each record.
    if (wants_newest) start = std::max(start, ends->at(partition) - 2 * static_cast<Offset>(count));
  }

  // Ordered by timestamp if the newest are wanted, and otherwise by arrival.
  std::multimap<int64_t, std::shared_ptr<const Chunk>> kept;
  size_t bytes = 0;
  const auto is_full = [&](size_t spare) {
    return kept.size() + spare > count || (bytes > 64 * MiB && kept.size() > 1);
  };
  const auto read = reader.read(*starts, *ends, [&](const Message& message) {
    auto chunk = Chunk::of(message);
    bytes += chunk->bytes();
    kept.emplace(wants_newest ? message.timestamp : 0, std::move(chunk));
    while (wants_newest && is_full(0)) bytes -= kept.extract(kept.begin()).mapped()->bytes();
    return wants_newest || !is_full(1);
  });
  if (!read) return std::unexpected(read.error());
  std::vector<std::shared_ptr<const Chunk>> chunks;
  chunks.reserve(kept.size());
  for (auto& [time, chunk] : kept) chunks.push_back(std::move(chunk));
  return chunks;
}

}  // namespace penstock::kafka
