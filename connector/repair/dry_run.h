#pragma once

#include "repair/cause_counts.h"
#include "repair/replay_round.h"
#include "runtime/live_trial.h"

namespace penstock {

// What a replay to the pipeline would do with the dead letters that were tried.
struct DryRunReport {
  uint64_t tried = 0;
  // Those that fail nowhere before a sink's write.
  uint64_t passed_steps = 0;
  // As `ReplayRun::results`.
  std::map<std::string, uint64_t> results;
  // Why records would fail again.
  CauseCounts failures;
  // The sinks that would get records and were not asked about them, each with the reason.
  std::map<std::string, std::string> unasked_sinks;
  // A sink has taken back some records before it was asked about others.
  bool has_undone_between = false;
  // Why the other letters were not tried. Empty if all were.
  std::string cut_short;
};

// Runs dead letters through a plan, and asks the sinks that can tell whether they would take the
// result. It really calls look-ups, but only if all are GETs. It stops after half a minute. Must be
// made, used and destroyed on one thread.
class DryRun {
 public:
  explicit DryRun(Plan plan);

  [[nodiscard]] bool takes_more();
  // Requires a record with one replay item.
  void add(ReplayRecord record);
  [[nodiscard]] DryRunReport finish();

 private:
  void try_round();
  void ask_sink(size_t sink, const std::vector<const Item*>& batch);
  void note_failure(const DeadLetter& letter);

  const Plan plan_;
  LiveTrial trial_{plan_};
  const Deadline deadline_;
  ReplayRound round_;
  size_t round_records_ = 0;
  size_t round_bytes_ = 0;
  bool knows_gaps_ = true;
  DryRunReport report_;
};

}  // namespace penstock
