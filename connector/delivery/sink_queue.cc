#include "delivery/sink_queue.h"

namespace penstock {

size_t SinkQueue::queue_length(const SinkCursor& cursor, const Item& item) const {
  if (policy_.order == Order::none) return 0;
  if (policy_.order == Order::partition) return cursor.offsets.unfinished();
  const auto found = cursor.queues.find(item.key_hash);
  return found == cursor.queues.end() ? 0 : found->second.queued + found->second.taken;
}

void SinkQueue::push(SinkCursor& cursor, QueuedItem& entry, TimePoint now) {
  const uint64_t key = queue_key(*entry.item);
  const bool is_first_queue = !cursor.queues.empty() && cursor.queues.begin()->first == key;
  OrderedQueue& queue = is_first_queue ? cursor.queues.begin()->second : cursor.queues[key];
  queue.cursor = &cursor;
  queue.key = key;
  entry.queue = &queue;
  (queue.head == nullptr ? queue.head : queue.tail->next) = &entry;
  queue.tail = &entry;
  ++queue.queued;
  if (queued_++ == 0) filling_since_ = now;
  // Nothing can join it, so it need not wait.
  if (entry.is_marker()) filling_since_ = now - policy_.batch_wait;
  queued_bytes_ += entry.item->bytes;
  list_if_ready(queue);
}

bool SinkQueue::is_between_batches(const SinkCursor& cursor) {
  if (cursor.queues.empty()) return false;
  const OrderedQueue& queue = cursor.queues.begin()->second;
  return queue.taken == 0 && queue.head != nullptr && !queue.head->is_marker();
}

void SinkQueue::push_marker_first(SinkCursor& cursor, TimePoint now) {
  OrderedQueue& queue = cursor.queues.begin()->second;
  QueuedItem& marker = cursor.checkpoint->marker;
  marker.queue = &queue;
  marker.next = std::exchange(queue.head, &marker);
  ++queue.queued;
  ++queued_;
  filling_since_ = std::min(filling_since_, now - policy_.batch_wait);
}

void SinkQueue::list_if_ready(OrderedQueue& queue) {
  if (queue.is_listed || queue.queued == 0) return;
  if (queue.taken > 0 && policy_.order != Order::none) return;
  queue.is_listed = true;
  ready_.push_back(&queue);
}

std::optional<TimePoint> SinkQueue::due(bool hurry) const {
  if (ready_.empty()) return std::nullopt;
  const bool is_full = queued_ >= policy_.batch_records || queued_bytes_ >= policy_.batch_bytes;
  return hurry || is_full ? filling_since_ : filling_since_ + policy_.batch_wait;
}

bool SinkQueue::fits(const std::vector<QueuedItem*>& batch, size_t bytes,
                     const QueuedItem& entry) const {
  if (batch.empty()) return true;
  if (entry.is_marker() || batch.back()->is_marker())
    return entry.is_marker() == batch.back()->is_marker();
  const Item& item = *entry.item;
  if (policy_.has_checkpoints && item.message == batch.back()->item->message) return true;
  return batch.size() < policy_.batch_records && bytes + item.bytes <= policy_.batch_bytes &&
         std::ranges::equal(item.cells.first(policy_.shared_cells),
                            batch.front()->item->cells.first(policy_.shared_cells));
}

QueuedItem& SinkQueue::pop(OrderedQueue& queue) {
  QueuedItem& entry = *std::exchange(queue.head, queue.head->next);
  --queue.queued;
  --queued_;
  queued_bytes_ -= entry.item->bytes;
  return entry;
}

std::vector<QueuedItem*> SinkQueue::take(TimePoint now) {
  std::vector<QueuedItem*> batch;
  batch.reserve(std::min(queued_, policy_.batch_records));
  size_t bytes = 0;
  while (!ready_.empty() && fits(batch, bytes, *ready_.front()->head)) {
    OrderedQueue& queue = *ready_.front();
    ready_.pop_front();
    queue.is_listed = false;
    while (queue.head != nullptr && fits(batch, bytes, *queue.head)) {
      batch.push_back(&pop(queue));
      bytes += batch.back()->item->bytes;
      ++queue.taken;
      queue.cursor->state->add_reference();
    }
    list_if_ready(queue);
  }
  if (batch.size() >= policy_.batch_records) filling_since_ = now;
  return batch;
}

void SinkQueue::give_back(const QueuedItem& entry) {
  OrderedQueue& queue = *entry.queue;
  queue.cursor->state->drop_reference();
  if (--queue.taken > 0) return;
  if (queue.queued > 0) return list_if_ready(queue);
  const uint64_t key = queue.key;
  queue.cursor->queues.erase(key);
}

void SinkQueue::purge(SinkCursor& cursor) {
  for (auto& [key, queue] : cursor.queues) {
    while (queue.head != nullptr) pop(queue);
  }
}

void SinkQueue::unlist_released() {
  std::erase_if(ready_,
                [](const OrderedQueue* queue) { return queue->cursor->state->is_released(); });
}

}  // namespace penstock
