#pragma once

#include <atomic>

#include "repair/cause_counts.h"
#include "repair/dead_letter_reader.h"
#include "repair/dry_run.h"
#include "repair/later_writes.h"
#include "repair/letter_records.h"
#include "repair/replay_history_writer.h"
#include "repair/replay_round.h"

namespace penstock {

struct ReplayRequest {
  LetterFilter filter;
  // `pipeline`, `original` or a topic.
  std::string to = "pipeline";
  // Also the letters that were replayed before.
  bool again = false;
  // Also those whose rows later records have replaced, whether or not a replay has said so.
  bool writes_superseded = false;
  bool executes = false;
  // Called with each letter's event, once that is durable. Without `executes`, called with the
  // planned events.
  std::function<Result<>(std::span<const ReplayEvent>)> report;
};

struct ReplayOutcome {
  // What is to be replayed, each failure once.
  CauseCounts planned;
  uint64_t replayed_before = 0;
  // Only without `executes`: how many of the planned letters would be left out as superseded.
  uint64_t superseded = 0;
  // Only without `executes`, and for a replay to the pipeline.
  std::optional<DryRunReport> dry_run;
  // Letters that cannot be replayed, and stay pending.
  Omissions left;
  // The topic's other records: those of other groups, those that the filter leaves out, and those
  // that cannot be read as dead letters.
  Omissions foreign;
  ReplayRun run;

  // Some records failed again, and are new dead letters.
  [[nodiscard]] bool has_failures() const { return run.results.contains("failed"); }
};

// Sends a pipeline's dead letters again, a round at a time. A letter counts as replayed once the
// replay history says so. That event is written only after the record is durable, or has become a
// dead letter again. The destructor waits for writes in flight.
class Replay {
 public:
  // Once `stops` is set, the replay finishes the records that it has begun, and then fails.
  Replay(Plan plan, kafka::TopicReader& reader, ReplayRequest request,
         const std::atomic<bool>& stops);

  // Call scan() once, and then execute() once. With `executes`, scan() also starts the run in the
  // replay history, which keeps other replays out.
  Result<> scan();
  Result<> execute();
  // Call at the end, with the error if there was one.
  Result<> finish(const Result<>& result);

  [[nodiscard]] const ReplayOutcome& outcome() const { return outcome_; }

 private:
  [[nodiscard]] bool is_to_pipeline() const { return request_.to == "pipeline"; }
  Result<> read_stored_offsets();
  // Empty if the letter can be replayed.
  [[nodiscard]] std::string obstacle_to(const StoredLetter& letter) const;
  Result<> consider(const StoredLetter& letter);
  // Reads what later records have done to the rows of the letters that are due.
  Result<> find_later_writes();
  void give_up_later_writes(const std::string& reason);
  // These two are for the plan. They count the letters that are superseded or would stay pending.
  Result<> dry_run();
  bool may_replay(ReplayRecord& record);
  // Leaves the round's records pending that could undo a later write.
  Result<> judge_round();
  Result<> take(const StoredLetter& letter);
  // Records the result of a letter whose record need not be sent.
  Result<> settle_at_once(const StoredLetter& letter, ReplayItem& replay_item, const char* result);
  // Whether `offsets reset` moved the group back over the letter's offset. If so, the record is
  // either still in the log to be read again (`yes`), or not (`is_gone`).
  enum class Reread : uint8_t { no, yes, is_gone };
  Result<Reread> reread_after_reset(const StoredLetter& letter, const ReplayIndex::Entry& entry);
  Result<> deliver_round();
  Result<> record(std::span<const ReplayEvent> events, bool is_on_history);

  std::shared_ptr<const Plan> plan_;
  kafka::TopicReader& reader_;
  ReplayRequest request_;
  const std::atomic<bool>& stops_;
  ReplayOutcome outcome_;
  ReplayHistory history_;
  ReplayHistoryWriter history_writer_;
  std::optional<DeadLetterReader> letters_;
  // The offsets of each exactly-once sink, by the sink's name.
  std::map<std::string, Offsets> stored_offsets_;
  LetterRecords records_{plan_->source};
  // Null unless letters may be superseded.
  std::unique_ptr<LaterWrites> later_writes_;
  ReplayRound round_;
  size_t round_bytes_ = 0;
  uint64_t taken_ = 0;
  LogThrottle progress_{plan_->log, 1};
  std::unique_ptr<ReplayTarget> target_;
};

}  // namespace penstock
