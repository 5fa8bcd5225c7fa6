#pragma once

#include <functional>
#include <map>

#include "kafka/fetch_monitor.h"
#include "kafka/handles.h"
#include "kafka/source.h"

namespace penstock::kafka {

// Turns what librdkafka fetches into chunks. All partitions feed one queue of our own. That bounds
// their prefetch together, and leaves the group's queue free to be polled while nothing is read.
// Only kafka/ includes this.
class Fetcher {
 public:
  // Called when the queue has an error in place of a message. `partition` is null if the error is
  // not about a partition that is being read.
  using OnError = std::function<void(const rd_kafka_message_t& error, const Partition* partition)>;

  Fetcher(rd_kafka_t* client, OnError on_error, FetchMonitor* monitor = nullptr);

  [[nodiscard]] rd_kafka_queue_t* queue() const { return queue_.get(); }

  // Call before the client is told of the assignment.
  void add(const Partition& partition, Offset start);
  void remove(const std::vector<Partition>& partitions);
  void set_paused(const Partition& partition, bool paused);
  // Also ends a pause. After a failure the partition is not read any more.
  Result<> seek(const Partition& partition, Offset offset);

  Source::Chunks read(size_t bytes);

  // Calls `wake_fetching` for the client.
  void nudge();

 private:
  struct Reading {
    Offset position = 0;
    int64_t last_timestamp = 0;
    bool is_paused = false;
  };
  using Readings = std::map<Partition, Reading>;

  Readings::value_type* find(const rd_kafka_message_t& message);
  Chunk& chunk_for(const Readings::value_type& reading, Offset offset, Source::Chunks& chunks);
  void append(const rd_kafka_message_t& message, Readings::value_type& reading,
              Source::Chunks& chunks);

  rd_kafka_t* client_;
  OnError on_error_;
  FetchMonitor* monitor_;
  Queue queue_;
  Readings readings_;
  // Caches the last result of find(), since messages come in long runs of one partition.
  Readings::value_type* last_ = nullptr;
  std::vector<Header> headers_;
  size_t read_since_nudge_ = 0;
};

}  // namespace penstock::kafka
