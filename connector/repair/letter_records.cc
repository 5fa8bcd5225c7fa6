#include "repair/letter_records.h"

#include <algorithm>

namespace penstock {
namespace {

std::shared_ptr<Chunk> restored(const StoredLetter& letter, const Message& content,
                                int32_t replay) {
  std::vector<Header> headers;
  std::ranges::copy_if(content.headers, std::back_inserter(headers),
                       [](const Header& header) { return !header.name.starts_with("dlq."); });
  auto chunk = std::make_shared<Chunk>(letter.partition, letter.offset);
  chunk->append({nullptr, letter.offset, letter.timestamp, content.key, content.value, headers,
                 replay, letter.restore, letter.first_failed_at.time_since_epoch().count()});
  return chunk;
}

}  // namespace

Result<std::shared_ptr<Chunk>> LetterRecords::of(const StoredLetter& letter, int32_t replay) {
  return letter.is_truncated ? read_original(letter, replay)
                             : restored(letter, *letter.message, replay);
}

Result<std::shared_ptr<Chunk>> LetterRecords::read_original(const StoredLetter& letter,
                                                            int32_t replay) {
  if (!originals_) {
    auto opened = kafka::TopicReader::open(source_);
    if (!opened) return std::unexpected(opened.error());
    originals_ = std::move(*opened);
  }
  const Partition& partition = letter.partition;
  if (std::ssize(originals_->partitions(partition.topic)) <= partition.number) return nullptr;
  const auto bounds = originals_->bounds({partition});
  if (!bounds) return std::unexpected(bounds.error());
  if (letter.offset < bounds->first.at(partition) || letter.offset >= bounds->second.at(partition))
    return nullptr;
  std::shared_ptr<Chunk> chunk;
  const auto read = originals_->read({{partition, letter.offset}}, {{partition, letter.offset + 1}},
                                     [&](const Message& message) {
                                       if (message.timestamp == letter.timestamp)
                                         chunk = restored(letter, message, replay);
                                       return false;
                                     });
  if (!read) return std::unexpected(read.error());
  return chunk;
}

}  // namespace penstock
