#pragma once

#include <map>

#include "delivery/processed_chunk.h"
#include "repair/replay_history.h"

namespace penstock {

// Of one partition, by the sink's position. A sink that stores no gaps has none.
using GapLists = std::vector<std::optional<GapList>>;

// One record as it was first consumed, and the failures for which it is replayed.
struct ReplayRecord {
  [[nodiscard]] const Message& message() const { return chunk->messages.front(); }

  // Leaves in the record's processed chunk only what its replay items ask for and the sinks lack,
  // and notes what that comes to.
  void filter_items(ProcessedChunk& processed, const Plan& plan);
  void note_failure(const DeadLetter& letter);
  void add_events(const ReplayRun& run, std::vector<ReplayEvent>& events) const;

  std::shared_ptr<Chunk> chunk;
  std::vector<ReplayItem> items;
  // Needed for filter_items().
  std::shared_ptr<const GapLists> gaps;
  // A reset has made the sinks forget its gaps, and it was not in the log to be read again.
  bool is_lacking = false;
  // All of it is durable, wherever it went.
  bool is_done = false;
};

// As many replay records as are in memory at a time.
using ReplayRound = std::map<Partition, std::map<Offset, ReplayRecord>>;

// Gives each replay record the gaps of the sinks for which the round is meant. Asks those sinks.
[[nodiscard]] Result<> read_gaps(const Plan& plan, ReplayRound& round);

// Where a replay sends its rounds.
class ReplayTarget {
 public:
  virtual ~ReplayTarget() = default;
  // Marks the replay records that are done, which after an error some may be.
  virtual Result<> deliver(ReplayRound& round) = 0;
  // Whether it has put the replay events on the replay history itself.
  [[nodiscard]] virtual bool writes_events() const { return false; }
};

}  // namespace penstock
