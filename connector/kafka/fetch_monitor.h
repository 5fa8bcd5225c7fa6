#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/clock.h"
#include "kafka/handles.h"
#include "kafka/settings.h"

namespace penstock::kafka {

// The bytes of one round of fetches, before and after decompression.
struct Unpacking {
  [[nodiscard]] size_t ratio() const { return unpacked / std::max<size_t>(fetched, 1); }

  size_t fetched = 0;
  size_t unpacked = 0;
};

// Watches one client's fetches for what librdkafka does not report. The monitor must outlive the
// client. Thread-safe. Only kafka/ includes this.
class FetchMonitor {
 public:
  explicit FetchMonitor(const Properties& properties);

  void install(rd_kafka_conf_t* conf);
  // Needs the library's debug lines on `topic`.
  void on_log(std::string_view facility, std::string_view line);

  // Counts the moments at which a topic could have been recreated: a failed fetch, a change of
  // leader, a break between fetches, a broker's first fetch. The count rises before any later
  // record can be read.
  [[nodiscard]] uint64_t interruptions() const { return interruptions_; }
  // How often the library has ignored a partition's leader as outdated. From 2.1 on, it does so for
  // a recreated topic whose leader epochs are below the old topic's, and then never fetches from
  // that topic again.
  [[nodiscard]] uint64_t ignored_leaders() const { return ignored_leaders_; }

  // The partitions whose position the library has replaced since the last call, because a broker
  // called it out of range. Each is listed before its interruption is counted.
  [[nodiscard]] std::set<Partition> take_resets();

  // Call with the size of the messages that were taken from the client's queue.
  void note_unpacked(size_t bytes) { unpacked_ += bytes; }
  // Each fetch response also ends a round, since the client fetches only once its queue is nearly
  // empty.
  void end_round();
  [[nodiscard]] Unpacking largest_round() const;

 private:
  struct Broker {
    TimePoint answered_at;
    size_t last_size = 0;
  };

  void on_fetched(int32_t broker, size_t size);

  const Duration longest_break_;
  std::atomic<uint64_t> interruptions_ = 0;
  std::atomic<uint64_t> ignored_leaders_ = 0;
  std::atomic<size_t> unpacked_ = 0;
  mutable std::mutex mutex_;
  std::map<int32_t, Broker> brokers_;
  Unpacking largest_;
  std::set<Partition> resets_;
};

}  // namespace penstock::kafka
