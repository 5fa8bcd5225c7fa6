#include "runtime/chunk_log.h"

namespace penstock {
namespace {

std::shared_ptr<const Chunk> tail_of(const Chunk& whole, Offset start) {
  auto tail = std::make_shared<Chunk>(whole.partition, start);
  for (const Message& message : whole.messages) {
    if (message.offset >= start) tail->append(message);
  }
  tail->end = whole.end;
  tail->charge = {whole.charge.account(), tail->bytes()};
  return tail;
}

}  // namespace

void ChunkLog::add(const std::shared_ptr<const Chunk>& chunk) {
  while (!chunks_.empty() && chunks_.front().expired()) chunks_.pop_front();
  chunks_.push_back(chunk);
}

std::optional<ChunkLog::Chunks> ChunkLog::between(Offset start, Offset end) const {
  Chunks found;
  Offset next = start;
  for (const auto& each : chunks_) {
    const auto chunk = each.lock();
    if (!chunk || chunk->end <= next) continue;
    if (chunk->start > next) return std::nullopt;
    found.push_back(chunk->start == next ? chunk : tail_of(*chunk, next));
    next = chunk->end;
  }
  return next == end ? std::optional{std::move(found)} : std::nullopt;
}

}  // namespace penstock
