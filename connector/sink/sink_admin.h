#pragma once

#include <optional>

#include "sink/failure.h"
#include "sink/gaps.h"
#include "sink/item.h"
#include "sink/sink_context.h"

// What the operator's commands need of some sinks. Each function is blocking, connects by itself,
// and may be called from any thread.
namespace penstock {

// The offsets that an exactly-once sink stores with its data.
class OffsetStore {
 public:
  // Otherwise the sink has several for a partition, of which read_offsets() gives the highest. It
  // is then known to be finished only with what the group has committed.
  [[nodiscard]] virtual bool has_one_offset_each() const { return true; }
  // Leaves out the partitions that have none.
  [[nodiscard]] virtual SinkResult<Offsets> read_offsets(const SinkContext& context,
                                                         const std::vector<Partition>& partitions,
                                                         Deadline deadline) const = 0;
  // Moves the offsets that exist, and raises their fences. It forgets the routing, and the replays
  // and gaps from there on. A move forward leaves a gap.
  [[nodiscard]] virtual SinkResult<> move_offsets(const SinkContext& context,
                                                  const Offsets& offsets,
                                                  Deadline deadline) const = 0;
  // At least the gaps from `first` up to `last`. Empty if the sink has not stored the partition's
  // gaps under its latest owner.
  [[nodiscard]] virtual SinkResult<std::optional<GapList>> read_gaps(const SinkContext& context,
                                                                     const Partition& partition,
                                                                     Offset first, Offset last,
                                                                     Deadline deadline) const = 0;

 protected:
  ~OffsetStore() = default;
};

struct LagSnapshot {
  struct Row {
    Partition partition;
    Offset latest = 0;
    std::optional<Offset> committed;
  };
  // As the pipeline file gives it.
  std::string table;
  std::string group;
  UnixMillis captured_at;
  std::vector<Row> rows;
};

// Where `lag_snapshots` go.
class LagTable {
 public:
  [[nodiscard]] virtual SinkResult<> write_lag(const LagSnapshot& snapshot,
                                               Deadline deadline) const = 0;

 protected:
  ~LagTable() = default;
};

// For the plan of a replay.
class WriteTester {
 public:
  // Writes the batch and undoes that. Returns a failure for each item that the sink would reject.
  // Fails if it cannot tell.
  [[nodiscard]] virtual SinkResult<std::vector<Failure>> test_write(Batch batch,
                                                                    Deadline deadline) const = 0;

 protected:
  ~WriteTester() = default;
};

// Tells an item from all others at its offset. It has the item's part, and a hash of the record in
// case the topic was recreated. Sinks store it, so the way it is made must never change.
[[nodiscard]] std::string replay_key(const Item& item);

}  // namespace penstock
