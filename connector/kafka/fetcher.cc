#include "kafka/fetcher.h"

#include "base/units.h"
#include "kafka/client.h"
#include "kafka/library.h"

namespace penstock::kafka {

Fetcher::Fetcher(rd_kafka_t* client, OnError on_error, FetchMonitor* monitor)
    : client_(client),
      on_error_(std::move(on_error)),
      monitor_(monitor),
      queue_(rd_kafka_queue_new(client)) {}

void Fetcher::add(const Partition& partition, Offset start) {
  const Queue own{rd_kafka_queue_get_partition(client_, partition.topic.c_str(), partition.number)};
  rd_kafka_queue_forward(own.get(), queue_.get());
  readings_[partition] = {.position = start};
}

void Fetcher::remove(const std::vector<Partition>& partitions) {
  last_ = nullptr;
  for (const Partition& partition : partitions) {
    // A pause would outlive the assignment.
    set_paused(partition, false);
    readings_.erase(partition);
  }
}

void Fetcher::set_paused(const Partition& partition, bool paused) {
  const auto found = readings_.find(partition);
  if (found == readings_.end() || std::exchange(found->second.is_paused, paused) == paused) return;
  (paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(
      client_, to_list(std::vector{partition}).get());
}

Result<> Fetcher::seek(const Partition& partition, Offset offset) {
  constexpr int patience_ms = 30'000;
  remove({partition});
  // Not rd_kafka_seek_partitions, which in 2.0.2 takes its timeout for microseconds.
  const Topic topic{rd_kafka_topic_new(client_, partition.topic.c_str(), nullptr)};
  const auto error = topic ? rd_kafka_seek(topic.get(), partition.number, offset, patience_ms)
                           : rd_kafka_last_error();
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return fail("cannot read {} again: {}", to_string(partition), rd_kafka_err2str(error));
  add(partition, offset);
  nudge();
  return {};
}

Fetcher::Readings::value_type* Fetcher::find(const rd_kafka_message_t& message) {
  if (message.rkt == nullptr) return nullptr;
  const char* topic = rd_kafka_topic_name(message.rkt);
  if (last_ == nullptr || last_->first.number != message.partition || last_->first.topic != topic) {
    const auto found = readings_.find({topic, message.partition});
    last_ = found == readings_.end() ? nullptr : &*found;
  }
  return last_;
}

Chunk& Fetcher::chunk_for(const Readings::value_type& reading, Offset offset,
                          Source::Chunks& chunks) {
  // A chunk of this size still fits in the processor's cache when a worker takes it.
  constexpr size_t largest_chunk = 256 * KiB;
  const auto& [partition, state] = reading;
  const bool rewinds = offset < state.position;
  if (chunks.empty() || rewinds || chunks.back()->partition != partition ||
      chunks.back()->bytes() >= largest_chunk) {
    chunks.push_back(std::make_shared<Chunk>(partition, std::min(offset, state.position)));
  }
  return *chunks.back();
}

void Fetcher::append(const rd_kafka_message_t& message, Readings::value_type& reading,
                     Source::Chunks& chunks) {
  Reading& state = reading.second;
  const int64_t timestamp = rd_kafka_message_timestamp(&message, nullptr);
  // The library pauses partitions for a rebalance, and may then fetch the last message again.
  if (message.offset == state.position - 1 && timestamp == state.last_timestamp) return;

  headers_.clear();
  if (rd_kafka_headers_t* headers = nullptr;
      rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const char* name = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    while (rd_kafka_header_get_all(headers, headers_.size(), &name, &value, &size) ==
           RD_KAFKA_RESP_ERR_NO_ERROR) {
      headers_.push_back({name, to_bytes(value, size)});
    }
  }
  chunk_for(reading, message.offset, chunks)
      .append({.offset = message.offset,
               .timestamp = timestamp,
               .key = to_bytes(message.key, message.key_len),
               .value = to_bytes(message.payload, message.len),
               .headers = headers_});
  state.position = message.offset + 1;
  state.last_timestamp = timestamp;
}

Source::Chunks Fetcher::read(size_t bytes) {
  Source::Chunks chunks;
  size_t taken = 0;
  while (taken < bytes) {
    const KafkaMessage message{rd_kafka_consume_queue(queue_.get(), 0)};
    if (!message) break;
    taken += sizeof(Message) + message->len + message->key_len;
    auto* reading = find(*message);
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (reading == nullptr) continue;
      append(*message, *reading, chunks);
      for (const Header& header : headers_)
        taken += header.name.size() + header.value.value_or("").size();
    } else if (message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      on_error_(*message, reading != nullptr ? &reading->first : nullptr);
    } else if (reading != nullptr && message->offset != reading->second.position) {
      // Transaction markers and aborted or compacted records never arrive. The end-of-partition
      // event moves the position past them.
      chunk_for(*reading, message->offset, chunks).end = message->offset;
      reading->second.position = message->offset;
    }
  }
  if (monitor_ != nullptr) monitor_->note_unpacked(taken);
  for (const auto& chunk : chunks) read_since_nudge_ += chunk->bytes();
  // Before 2.2, fetching also sleeps whenever the queue was full.
  if (read_since_nudge_ >= MiB && !library_is_at_least(2, 2)) nudge();
  return chunks;
}

void Fetcher::nudge() {
  read_since_nudge_ = 0;
  wake_fetching(client_);
}

}  // namespace penstock::kafka
