#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/findings.h"
#include "sink/failure.h"
#include "sink/gaps.h"
#include "sink/item.h"

namespace penstock {

struct SinkContext;
class Writer;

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

// What the operator's commands need of a sink. Each function is blocking and connects by itself.
// All but the first may be missing.
struct SinkAdmin {
  // Tries what can be tried without changing anything. The sample may be empty.
  std::function<void(const SinkContext&, Batch sample, Findings&, Deadline)> inspect;

  // For a sink that skips what it has by its own offsets. Leaves out the partitions without one.
  std::function<SinkResult<Offsets>(const SinkContext&, const std::vector<Partition>&, Deadline)>
      read_offsets;
  // Moves those that it has and raises their fences. It forgets the replays and the gaps from
  // there on, and the routing. A move forward leaves a gap.
  std::function<SinkResult<>(const SinkContext&, const Offsets&, Deadline)> move_offsets;

  // At least the gaps from the first offset up to the second. Empty if the sink has not stored the
  // partition's gaps under its latest owner.
  std::function<SinkResult<std::optional<GapList>>(const SinkContext&, const Partition&, Offset,
                                                   Offset, Deadline)>
      read_gaps;

  // Stands in for a checkpoint writer while dead letters are replayed. It leaves offsets and fences
  // alone, and if the sink is exactly once it takes each `replay_key` once.
  std::function<std::unique_ptr<Writer>(const SinkContext&)> make_replay_writer;

  std::function<SinkResult<>(const LagSnapshot&, Deadline)> write_lag;
};

// Tells an item from all others at its offset: its part, and a hash against a topic made anew.
// Sinks store it, so the way it is made must never change.
[[nodiscard]] std::string replay_key(const Item& item);

}  // namespace penstock
