#include "repair/dead_letter_reader.h"

namespace penstock {

Result<DeadLetterReader> DeadLetterReader::open(const Plan& plan, kafka::TopicReader& reader) {
  auto bounds = reader.bounds(reader.partitions(plan.dead_letter_topic.name));
  if (!bounds) return std::unexpected(bounds.error());
  return DeadLetterReader{plan.source.group, reader, std::move(bounds->first),
                          std::move(bounds->second)};
}

bool DeadLetterReader::keep_to_newest(Offset count) {
  const Offsets whole = from_;
  for (auto& [partition, start] : from_) start = std::max(start, until_.at(partition) - count);
  return from_ != whole;
}

Result<Omissions> DeadLetterReader::read(
    const LetterFilter& filter, const std::function<Result<>(const StoredLetter&)>& visit) const {
  Omissions omissions;
  Result<> visited;
  const auto read = reader_->read(from_, until_, [&](const Message& message) {
    const auto letter = StoredLetter::read(message);
    if (!letter || letter->group != group_) {
      ++omissions[letter ? "of another group" : letter.error()];
    } else if (filter.matches(*letter)) {
      visited = visit(*letter);
    } else {
      ++omissions["that the filters leave out"];
    }
    return visited.has_value();
  });
  if (!visited) return std::unexpected(visited.error());
  if (!read) return std::unexpected(read.error());
  return omissions;
}

}  // namespace penstock
