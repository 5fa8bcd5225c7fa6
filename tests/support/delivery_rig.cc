#include "support/delivery_rig.h"

namespace penstock {

std::unique_ptr<ProcessedChunk> make_processed_chunk(int partition,
                                                     const std::vector<Shaped>& records,
                                                     Offset end) {
  auto chunk = std::make_shared<Chunk>(Partition{"t", partition}, 0);
  for (const Shaped& record : records) chunk->append({.offset = record.offset});
  auto processed_chunk = std::make_unique<ProcessedChunk>();
  processed_chunk->end = end;
  processed_chunk->ends_with_pass = {0};
  for (size_t i = 0; i < records.size(); ++i) {
    const Message* message = &chunk->messages[i];
    const bool follows_pass =
        std::exchange(processed_chunk->ends_with_pass[0], records[i].is_rejected ? 0 : 1) != 0;
    if (records[i].is_rejected) {
      processed_chunk->rejections.push_back(
          {{.message = message, .error = {"invalid_json", "bad"}}, 0, follows_pass});
      continue;
    }
    std::map<uint32_t, int> parts;
    for (const uint32_t sink : records[i].sinks) {
      const auto part = std::string_view{"12345"}.substr(parts[sink]++, 1);
      processed_chunk->items.push_back({.message = message,
                                        .part = part,
                                        .key_hash = records[i].key,
                                        .bytes = 100,
                                        .sink = static_cast<uint16_t>(sink)});
    }
  }
  processed_chunk->chunk = std::move(chunk);
  return processed_chunk;
}

std::vector<Offset> offsets_of(Batch batch) {
  std::vector<Offset> offsets;
  for (const Item* item : batch) offsets.push_back(item->message->offset);
  return offsets;
}

DeliveryRig::DeliveryRig(DeliveryPolicy policy)
    : sinks(policy.sinks.size()), delivery(std::move(policy), *this, 1) {}

void DeliveryRig::feed(const std::vector<Shaped>& records, int partition,
                       std::optional<Offset> end) {
  if (!std::exchange(opened_[partition], true))
    delivery.open(Epoch(partition), {{"t", partition}, records.front().offset});
  delivery.accept(Epoch(partition),
                  make_processed_chunk(partition, records, end ? *end : records.back().offset + 1),
                  now);
}

void DeliveryRig::feed_range(Offset first, Offset end, int partition) {
  std::vector<uint32_t> all(sinks.size());
  for (uint32_t sink = 0; sink < all.size(); ++sink) all[sink] = sink;
  std::vector<Shaped> records;
  for (Offset offset = first; offset < end; ++offset)
    records.push_back({offset, static_cast<uint64_t>(offset), all});
  feed(records, partition);
}

void DeliveryRig::settle(std::unique_ptr<Job> job, const WriteResult& result, size_t sink) {
  const Offsets offsets = offsets_of(job->batch());
  sinks[sink].tries.push_back(offsets);
  sinks[sink].tried_at.push_back(now);
  if (result) std::ranges::copy(offsets, std::back_inserter(sinks[sink].accepted));
  for (CheckpointUpdate& update : job->checkpoint_write().updates) {
    if (result) update.stored = {1, update.to};
  }
  delivery.settle(sink, std::move(job), result, now);
}

bool DeliveryRig::step() {
  bool has_written = false;
  for (size_t sink = 0; sink < sinks.size(); ++sink) {
    if (auto job = take(sink)) {
      const WriteResult result = sinks[sink].answer(job->batch());
      settle(std::move(job), result, sink);
      has_written = true;
    }
  }
  if (auto letter_batch = delivery.take_letters(now)) {
    const std::vector<SinkResult<>> results(
        letter_batch->letters().size(),
        letters_are_down ? std::unexpected(Failure::down("down", "no broker")) : SinkResult<>{});
    delivery.settle_letters(std::move(letter_batch), results, now);
    has_written = true;
  }
  return has_written;
}

void DeliveryRig::run_for(Duration time) {
  for (const TimePoint end = now + time;; now += Duration{10}) {
    delivery.tick(now);
    while (step()) delivery.tick(now);
    if (now >= end) return;
  }
}

void DeliveryRig::on_dead_letter(const DeadLetter& letter) {
  lettered.push_back(letter.message->offset);
  letter_attempts.push_back(letter.attempts);
}

}  // namespace penstock
