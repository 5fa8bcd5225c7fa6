#include "delivery/sink_queue.h"

namespace penstock {

size_t SinkQueue::strand_length(const Track& track, const Item& item) const {
  if (policy_.order == Order::none) return 0;
  if (policy_.order == Order::partition) return track.offsets.unfinished();
  const auto found = track.strands.find(item.key_hash);
  return found == track.strands.end() ? 0 : found->second.queued + found->second.taken;
}

void SinkQueue::push(Track& track, Entry& entry, TimePoint now) {
  const uint64_t key = strand_key(*entry.item);
  const bool is_first_strand = !track.strands.empty() && track.strands.begin()->first == key;
  Strand& strand = is_first_strand ? track.strands.begin()->second : track.strands[key];
  strand.track = &track;
  strand.key = key;
  entry.strand = &strand;
  (strand.head == nullptr ? strand.head : strand.tail->next) = &entry;
  strand.tail = &entry;
  ++strand.queued;
  if (queued_++ == 0) filling_since_ = now;
  // Nothing can join it, so it need not wait.
  if (entry.is_marker()) filling_since_ = now - policy_.batch_wait;
  queued_bytes_ += entry.item->bytes;
  list_if_ready(strand);
}

void SinkQueue::list_if_ready(Strand& strand) {
  if (strand.is_listed || strand.queued == 0) return;
  if (strand.taken > 0 && policy_.order != Order::none) return;
  strand.is_listed = true;
  ready_.push_back(&strand);
}

std::optional<TimePoint> SinkQueue::due(bool hurry) const {
  if (ready_.empty()) return std::nullopt;
  const bool is_full = queued_ >= policy_.batch_records || queued_bytes_ >= policy_.batch_bytes;
  return hurry || is_full ? filling_since_ : filling_since_ + policy_.batch_wait;
}

bool SinkQueue::fits(const std::vector<Entry*>& batch, size_t bytes, const Entry& entry) const {
  if (batch.empty()) return true;
  if (entry.is_marker() || batch.back()->is_marker())
    return entry.is_marker() == batch.back()->is_marker();
  const Item& item = *entry.item;
  if (policy_.has_checkpoints && item.message == batch.back()->item->message) return true;
  return batch.size() < policy_.batch_records && bytes + item.bytes <= policy_.batch_bytes &&
         std::ranges::equal(item.cells.first(policy_.shared_cells),
                            batch.front()->item->cells.first(policy_.shared_cells));
}

Entry& SinkQueue::pop(Strand& strand) {
  Entry& entry = *std::exchange(strand.head, strand.head->next);
  --strand.queued;
  --queued_;
  queued_bytes_ -= entry.item->bytes;
  return entry;
}

std::vector<Entry*> SinkQueue::take(TimePoint now) {
  std::vector<Entry*> batch;
  batch.reserve(std::min(queued_, policy_.batch_records));
  size_t bytes = 0;
  while (!ready_.empty() && fits(batch, bytes, *ready_.front()->head)) {
    Strand& strand = *ready_.front();
    ready_.pop_front();
    strand.is_listed = false;
    while (strand.head != nullptr && fits(batch, bytes, *strand.head)) {
      batch.push_back(&pop(strand));
      bytes += batch.back()->item->bytes;
      ++strand.taken;
      ++strand.track->flow->references;
    }
    list_if_ready(strand);
  }
  if (batch.size() >= policy_.batch_records) filling_since_ = now;
  return batch;
}

void SinkQueue::give_back(const Entry& entry) {
  Strand& strand = *entry.strand;
  --strand.track->flow->references;
  if (--strand.taken > 0) return;
  if (strand.queued > 0) return list_if_ready(strand);
  const uint64_t key = strand.key;
  strand.track->strands.erase(key);
}

void SinkQueue::purge(Track& track) {
  for (auto& [key, strand] : track.strands) {
    while (strand.head != nullptr) pop(strand);
  }
}

void SinkQueue::unlist_released() {
  std::erase_if(ready_,
                [](const Strand* strand) { return strand->track->flow->is_released.load(); });
}

}  // namespace penstock
