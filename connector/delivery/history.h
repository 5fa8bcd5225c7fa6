#pragma once

#include <limits>
#include <string>
#include <vector>

#include "delivery/part_set.h"
#include "delivery/policy.h"
#include "sink/gaps.h"

// What is durable beyond a partition's commit. A reload runs the records from the commit on through
// the new plan, and leaves out what the history has. It names records and parts, not positions,
// since the new plan may route them differently.
namespace penstock {

inline constexpr Offset highest_offset = std::numeric_limits<Offset>::max();

struct SinkHistory {
  explicit SinkHistory(const SinkPolicy& sink, std::string steps_fingerprint)
      : name(sink.name), routing(sink.routing), steps(std::move(steps_fingerprint)) {}

  // As of the latest plan that had the sink.
  std::string name;
  Routing routing;
  std::string steps;

  PartSet delivered;
  // The dead letters for this sink alone.
  PartSet letters;
  // What it was waiting for at a reload that kept its routing and the steps.
  PartSet awaited;
  // The sink takes nothing below this offset, and it is not known which of those records it has:
  // its stored offset has passed them, or they have left memory.
  Offset closed_below = 0;
  // The same, if a write whose outcome is unknown has worked.
  Offset maybe_closed_below = 0;
  // See `CheckpointUpdate::previous_fence`.
  int64_t fence_in_doubt = 0;
  // Below this offset, the plan may route records to the sink that it neither has nor takes.
  Offset rerouted_below = 0;
};

struct PartitionHistory {
  // Whether the sink has that part of the record, or the dead-letter topic has it for the sink.
  [[nodiscard]] bool covers(size_t sink, Offset offset, std::string_view part) const;
  // The sinks for which the letter is meant, and that lack its part.
  [[nodiscard]] std::vector<size_t> sinks_lacking(const DeadLetter& letter) const;
  // What the dead-letter topic has for the sink in that range, in offset order.
  [[nodiscard]] std::vector<Gap> gaps(size_t sink, Offset first, Offset end) const;
  [[nodiscard]] size_t letter_count() const;
  // The offset after the last record of which it says anything to the plan's sinks.
  [[nodiscard]] Offset end() const;

  // Requires a durable letter.
  void add(const DeadLetter& letter);
  void erase_below(Offset offset);

  // The plan's sinks in its order, and then those that reloads have removed.
  std::vector<SinkHistory> sinks;
  size_t sinks_in_plan = 0;
  // The dead letters for all sinks.
  PartSet letters;
  // See `PartitionState::highest_delivered`.
  Offset highest_delivered = -1;
  // The records below this offset have been counted as read.
  Offset counted_until = 0;
};

}  // namespace penstock
