#pragma once

#include <map>

#include "delivery/processed_chunk.h"
#include "repair/replay_history.h"
#include "repair/row_history.h"

namespace penstock {

// One partition's gaps in each sink, by the sink's index in the plan. The entry is empty for a sink
// that stores no gaps.
using GapLists = std::vector<std::optional<GapList>>;

// One item of a sink that goes by keys.
struct ReplayedRow {
  size_t sink = 0;
  std::string part;
  RowHistory::Position position;
  RowChange change;
  std::string version;
  RowHistory::Remainder remainder;
};

// One record as it was first consumed, and the failures for which it is replayed.
struct ReplayRecord {
  [[nodiscard]] const Message& message() const { return chunk->messages.front(); }

  // Whether a replay item asks for that part in that sink, and whether such an item has failed.
  [[nodiscard]] bool wants(std::string_view sink, std::string_view part) const;
  [[nodiscard]] bool has_failed(std::string_view sink, std::string_view part) const;

  // Keeps in `processed` only what the replay items ask for, the sinks lack and no later record has
  // replaced. Sets each replay item's result.
  void filter_items(ProcessedChunk& processed, const Plan& plan);
  void note_failure(const DeadLetter& letter);
  void add_events(const ReplayRun& run, std::vector<ReplayEvent>& events) const;

  std::shared_ptr<Chunk> chunk;
  std::vector<ReplayItem> items;
  // Needed for filter_items().
  std::shared_ptr<const GapLists> gaps;
  // Likewise, unless the replay is to write superseded records.
  std::vector<ReplayedRow> rows;
  // The sinks lack the record, whatever their gaps say: a reset has made them forget its gaps, and
  // the record was no longer in the log to be read again.
  bool is_lacking = false;
  // Everything that the record produced is durable, in a sink or in a topic.
  bool is_done = false;
};

// The replay records that are in memory, and are delivered, together.
using ReplayRound = std::map<Partition, std::map<Offset, ReplayRecord>>;

// Reads the gaps from the sinks that the round has replay items for, and gives them to each replay
// record.
[[nodiscard]] Result<> read_gaps(const Plan& plan, ReplayRound& round);

// Where a replay sends its rounds.
class ReplayTarget {
 public:
  virtual ~ReplayTarget() = default;
  // Sets `is_done` on the replay records that are done. Some may be done even after an error.
  virtual Result<> deliver(ReplayRound& round) = 0;
  // Whether the target itself writes the replay events to the replay history.
  [[nodiscard]] virtual bool writes_events() const { return false; }
};

}  // namespace penstock
