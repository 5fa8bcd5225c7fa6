#pragma once

#include <atomic>

#include "repair/cause_counts.h"
#include "repair/dead_letter_reader.h"

namespace penstock {

struct DiscardRequest {
  LetterFilter filter;
  std::string reason;
  bool executes = false;
};

struct DiscardOutcome {
  // Each failure once.
  CauseCounts planned;
  uint64_t discarded = 0;
  Omissions foreign;
  Result<> result;
};

// Closes the pending dead letters that match, without delivering them. It is a run in the replay
// history, so it excludes replays. The letters stay in their topic. Fails once `stops` is set.
[[nodiscard]] DiscardOutcome discard_letters(const Plan& plan, kafka::TopicReader& reader,
                                             const DiscardRequest& request,
                                             const std::atomic<bool>& stops);

}  // namespace penstock
