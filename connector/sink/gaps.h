#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "record/message.h"

// A stored offset passes dead-lettered records as well as delivered ones. An exactly-once sink
// therefore also stores its gaps: what the offset has passed without the sink getting it.
namespace penstock {

// One dead-lettered record or part, or a range of records that was skipped.
struct Gap {
  bool operator==(const Gap&) const = default;

  Offset first = 0;
  // The first offset after it.
  Offset end = 0;
  // Empty for whole records.
  std::string part;
};

// Where and when a sink began to store a partition's gaps.
struct GapsOrigin {
  Offset offset = 0;
  // An earlier dead letter may come from an earlier topic of the same name.
  UnixMillis time;
};

// What a sink knows of the gaps below its stored offset, in one partition.
class GapList {
 public:
  GapList(GapsOrigin origin, std::vector<Gap> gaps);

  // Whether the sink is known to be finished with any of that part of a dead-lettered message, or
  // with all of it. Requires a message below the stored offset.
  [[nodiscard]] bool has_any_of(const Message& message, std::string_view part) const;
  [[nodiscard]] bool has_all_of(const Message& message, std::string_view part) const;

 private:
  // Whether the list knows the message, and `lacks` is false for the part of each gap there.
  template <class Lacks>
  [[nodiscard]] bool has(const Message& message, const Lacks& lacks) const;

  GapsOrigin origin_;
  std::multimap<Offset, std::string> records_;
  std::vector<Gap> ranges_;
};

}  // namespace penstock
