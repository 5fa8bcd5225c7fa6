#pragma once

#include <map>

#include "delivery/parcel.h"
#include "repair/trail.h"

namespace penstock {

// Of one partition, by the sink's position. A sink that stores no gaps has none.
using GapLists = std::vector<std::optional<GapList>>;

// One record as it was first consumed, and the failures for which it is replayed.
struct Task {
  [[nodiscard]] const Message& message() const { return chunk->messages.front(); }

  // Leaves in the record's parcel only what its errands ask for and the sinks lack, and notes what
  // that comes to.
  void screen(Parcel& parcel, const Plan& plan);
  void note_failure(const DeadLetter& letter);
  void add_receipts(const ReplayRun& run, std::vector<Receipt>& receipts) const;

  std::shared_ptr<Chunk> chunk;
  std::vector<Errand> errands;
  // Needed for screen().
  std::shared_ptr<const GapLists> gaps;
  // A reset has made the sinks forget its gaps, and it was not in the log to be read again.
  bool is_lacking = false;
  // All of it is durable, wherever it went.
  bool is_done = false;
};

// As many tasks as are in memory at a time.
using Round = std::map<Partition, std::map<Offset, Task>>;

// Gives each task the gaps of the sinks for which the round is meant. Asks those sinks.
[[nodiscard]] Result<> read_gaps(const Plan& plan, Round& round);

// Where a replay sends its rounds.
class Courier {
 public:
  virtual ~Courier() = default;
  // Marks the tasks that are done, which after an error some may be.
  virtual Result<> deliver(Round& round) = 0;
  // Whether it has put the receipts on the trail itself.
  [[nodiscard]] virtual bool writes_receipts() const { return false; }
};

}  // namespace penstock
