#pragma once

#include <map>

#include "delivery/back_pressure.h"
#include "kafka/source.h"
#include "runtime/chunk_log.h"
#include "runtime/status.h"

namespace penstock {

// The partitions that this member owns, and the way of their records from the source to the
// workers, within the memory limit. Belongs to the consumer thread.
class AssignedPartitions {
 public:
  AssignedPartitions(Source& source, Engine& engine, std::shared_ptr<MemoryAccount> memory,
                     size_t memory_limit)
      : source_(source),
        engine_(&engine),
        memory_(std::move(memory)),
        back_pressure_(memory_limit) {}

  void open(Assignment assignment);
  [[nodiscard]] std::vector<Partition> partitions() const;
  [[nodiscard]] std::vector<Status::PartitionStatus> status() const;
  [[nodiscard]] bool owns(const Partition& partition) const { return owned_.contains(partition); }

  // Hands on what has arrived and fits. Returns whether that was anything.
  bool read();
  // Where the partitions now start that the source has taken back since the last call.
  [[nodiscard]] Offsets take_rewound() { return std::exchange(rewound_, {}); }
  // Whether a drain still needs records from the source, which only a reload can bring about.
  [[nodiscard]] bool awaits_records() const;
  // The lowest unfinished offsets.
  [[nodiscard]] Offsets finished();
  // The same, counting staged records as finished.
  [[nodiscard]] Offsets processed();
  // Pauses the partitions that have stalled with much, and resumes them.
  void balance(const Offsets& processed, TimePoint now);
  // Has what is staged below these offsets made durable.
  void flush_at(const Offsets& offsets);

  // The lowest unfinished offsets of the partitions in which a sink has met another owner since
  // the last call.
  [[nodiscard]] Offsets take_fenced();
  // Reads those of them again for which the group has now taken a commit from this member.
  void reclaim(const Offsets& committed);

  // These pass over partitions that are not owned.
  void drain(const std::vector<Partition>& partitions, Delivery::Leaving why);
  [[nodiscard]] bool drained(const std::vector<Partition>& partitions);
  [[nodiscard]] bool will_repeat(const std::vector<Partition>& partitions);
  // Returns their lowest unfinished offsets.
  Offsets release(const std::vector<Partition>& partitions);

  // Both require the delivery at rest. The first fails as `Delivery::carry_over` does.
  [[nodiscard]] Result<std::vector<Assignment>> carry_over(const DeliveryPolicy& next);
  // Moves all partitions to that engine, which takes their unfinished records through its own
  // steps.
  void change_engine(Engine& next, std::vector<Assignment> assignments);

 private:
  struct OwnedPartition {
    Epoch epoch{};
    Offset start = 0;
    Offset position = 0;
    std::shared_ptr<MemoryAccount> memory;
    StallDetector stall;
    ChunkLog chunks;
    // While it drains, the records below this offset are still read.
    Offset read_until = 0;
    bool is_paused = false;
    bool is_draining = false;
    bool is_fenced = false;
  };

  // A sink that a reload has added may skip to the commit in the partitions that come from members
  // that have not reloaded yet. Later on, an offset that is behind means a restored backup.
  struct AddedSink {
    Deadline may_skip_until;
    std::set<Partition> moved_on;
  };

  [[nodiscard]] std::vector<Epoch> epochs_of(const std::vector<Partition>& partitions) const;
  // Of all partitions, in their order.
  [[nodiscard]] std::vector<Epoch> epochs() const;
  [[nodiscard]] Offsets by_partition(std::span<const Offset> values) const;
  void submit(OwnedPartition& owned, std::shared_ptr<const Chunk> chunk);
  void set_paused(const Partition& partition, bool paused);
  void note_added_sinks(const DeliveryPolicy& before, const DeliveryPolicy& now);
  void rewind(const Partition& partition, Offset start);

  Source& source_;
  Engine* engine_;
  std::shared_ptr<MemoryAccount> memory_;
  BackPressure back_pressure_;
  std::map<Partition, OwnedPartition> owned_;
  std::map<std::string, AddedSink> added_sinks_;
  Offsets rewound_;
  size_t paused_ = 0;
  uint64_t last_epoch_ = 0;
};

}  // namespace penstock
