#include "kafka/sample.h"

namespace penstock::kafka {

Result<std::vector<Partition>> PartitionFilter::apply(const TopicReader& reader) const {
  const auto all = reader.partitions();
  if (!all) return all;
  std::vector<Partition> chosen = *all;
  std::erase_if(chosen, [this](const Partition& each) {
    return (!topics.empty() && std::ranges::count(topics, each.topic) == 0) ||
           (!numbers.empty() && std::ranges::count(numbers, each.number) == 0);
  });
  if (chosen.empty())
    return fail("--topic and --partition leave nothing of the pipeline's {}", to_string(*all));
  return chosen;
}

Result<std::vector<std::shared_ptr<const Chunk>>> take_sample(TopicReader& reader,
                                                              const SampleRequest& request) {
  const size_t count = request.count;
  const auto partitions = request.partitions.apply(reader);
  if (!partitions) return std::unexpected(partitions.error());
  auto starts = request.from == SampleFrom::committed ? reader.starts(*partitions)
                                                      : reader.beginnings(*partitions);
  auto ends = starts ? reader.ends(*partitions) : starts;
  if (!ends) return std::unexpected(ends.error());
  const bool wants_newest = request.from == SampleFrom::latest && !request.offset;
  // Twice `count`, since a transaction marker may follow each record.
  const Offset newest = request.matches ? request.searched : 2 * static_cast<Offset>(count);
  for (auto& [partition, start] : *starts) {
    Offset& end = ends->at(partition);
    start = std::max(start, wants_newest ? end - newest : request.offset.value_or(0));
    if (request.matches && end - start > request.searched) end = start + request.searched;
  }

  // Ordered by timestamp if the newest are wanted, and otherwise by arrival.
  std::multimap<int64_t, std::shared_ptr<const Chunk>> kept;
  size_t bytes = 0;
  const auto is_full = [&](size_t spare) {
    return kept.size() + spare > count || (bytes > request.most_bytes && kept.size() > 1);
  };
  Result<bool> matches = true;
  const auto read = reader.read(*starts, *ends, [&](const Message& message) {
    if (request.matches) matches = request.matches(message);
    if (!matches.value_or(false)) return matches.has_value();
    auto chunk = Chunk::of(message);
    bytes += chunk->bytes();
    kept.emplace(wants_newest ? message.timestamp : 0, std::move(chunk));
    while (wants_newest && is_full(0)) bytes -= kept.extract(kept.begin()).mapped()->bytes();
    return wants_newest || !is_full(1);
  });
  if (!matches) return std::unexpected(matches.error());
  if (!read) return std::unexpected(read.error());
  std::vector<std::shared_ptr<const Chunk>> chunks;
  chunks.reserve(kept.size());
  for (auto& [time, chunk] : kept) chunks.push_back(std::move(chunk));
  return chunks;
}

}  // namespace penstock::kafka
