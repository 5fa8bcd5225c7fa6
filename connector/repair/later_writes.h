#pragma once

#include <atomic>
#include <unordered_set>

#include "kafka/topic_reader.h"
#include "repair/replay_round.h"
#include "runtime/live_trial.h"

namespace penstock {

// Finds out what later records have done to the rows of the dead letters that are to be replayed.
// It reads each letter's partition once, from the letter on, and runs it through the plan. It
// writes nothing. Must be made, used and destroyed on one thread.
//
// Call note_unwritten() and watch() for all letters first, and then catch_up() before judge().
class LaterWrites {
 public:
  // Null if no sink of the plan goes by keys. Call it before the dead letters are read: only then
  // do they include every failure below the group's commits, which it reads.
  [[nodiscard]] static Result<std::unique_ptr<LaterWrites>> open(const Plan& plan,
                                                                 const std::atomic<bool>& stops);

  // Whether the letter's record could go to a sink that goes by keys.
  [[nodiscard]] bool concerns(const StoredLetter& letter) const;
  // The letter's record, or its part, has not reached its sinks.
  void note_unwritten(const StoredLetter& letter);
  // Fails if there are more rows than `limits.memory` allows.
  Result<> watch(const std::shared_ptr<const Chunk>& record);
  // Reads on to the ends that the partitions have now.
  Result<> catch_up();

  // Sets the record's `rows`. Returns why it cannot be replayed safely, worded to follow a count of
  // dead letters, or else nothing.
  Result<std::string> judge(ReplayRecord& record);
  // For a record that has been judged and delivered. Earlier letters must not undo it either.
  void note_replayed(const ReplayRecord& record);

 private:
  struct Log {
    // The first offset that is yet to be read.
    Offset next = std::numeric_limits<Offset>::max();
    Offset start = 0;
    Offset end = 0;
    // The last record that was written once, and fails now. Its rows are not known.
    Offset last_failure = -1;
    // At the offsets that are watched, where the log has a record.
    std::unordered_map<Offset, std::optional<int64_t>> timestamps;
    // By the sink's index in the plan.
    std::map<size_t, RowHistory> sinks;
  };

  LaterWrites(const Plan& plan, const std::atomic<bool>& stops)
      : plan_(plan), stops_(stops), trial_(plan) {}

  // Also notes a failure in `log`, unless that is null.
  Result<std::vector<ReplayedRow>> rows_of(const std::shared_ptr<const Chunk>& record,
                                           Log* log = nullptr);
  [[nodiscard]] bool was_written(const DeadLetter& letter) const;
  Result<> read(const Message& message);
  [[nodiscard]] bool is_unwritten(const Message& message, size_t sink,
                                  std::string_view own_part) const;
  [[nodiscard]] std::string obstacle_to(const Message& message) const;

  const Plan& plan_;
  const std::atomic<bool>& stops_;
  LiveTrial trial_;
  // For each sink, or null.
  std::vector<std::unique_ptr<RowIdentifier>> identifiers_;
  // The records are not run again if that could change something.
  bool has_unsafe_look_up_ = false;
  std::unique_ptr<kafka::TopicReader> reader_;
  Offsets commits_;
  std::map<Partition, Log> logs_;
  // Hashes of the record, the part and the sink.
  std::unordered_set<size_t> unwritten_;
  size_t watched_bytes_ = 0;
  LogThrottle progress_{plan_.log, 1};
};

}  // namespace penstock
