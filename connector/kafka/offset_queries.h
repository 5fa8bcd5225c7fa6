#pragma once

#include <functional>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "kafka/settings.h"
#include "record/message.h"

namespace penstock::kafka {

// How long a log must stay too short to count as replaced. A leader that wakes from a freeze
// answers from its outdated log until it hears of its successor.
inline constexpr std::chrono::seconds shortness_to_believe{3};

// Each of these queries opens a connection of its own and does not join the group, so any thread
// may call it. Each waits for its answer.

// Waits for open transactions to end. Leaves out the partitions that have no commit.
[[nodiscard]] Result<Offsets> look_up_commits(const SourceSettings& source,
                                              const std::vector<Partition>& partitions,
                                              Deadline deadline);

struct Logs {
  Offsets ends;
  // The partitions that have no record at the wanted offset, though neither retention nor
  // compaction explains that.
  std::vector<Partition> never_held;
};

// Calls `on_record` for each of the wanted records that its log still holds, without its headers.
[[nodiscard]] Result<Logs> look_up_records(const SourceSettings& source, const Offsets& wanted,
                                           const std::function<void(const Message&)>& on_record,
                                           Deadline deadline);

}  // namespace penstock::kafka
