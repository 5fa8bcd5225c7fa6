#pragma once

#include <deque>
#include <map>

#include "kafka/topic_reader.h"
#include "pipeline/plan.h"
#include "record/document.h"
#include "repair/replay_index.h"

namespace penstock {

// The replay history is the audit log of replays: JSON events in the first partition of a topic
// that is kept for ever.

inline constexpr int replay_history_version = 1;

// One execution of `dlq replay` or `dlq discard`.
struct ReplayRun {
  std::string id;
  std::string group;
  std::string by;
  // `pipeline`, `original` or a topic. Empty for a discard.
  std::string to;
  std::string filters;
  std::string started_at;
  // Why the operator has discarded the letters. May be empty.
  std::string reason;
  // Empty until the run has finished.
  std::string outcome;
  // How many letters had each result.
  std::map<std::string, uint64_t> results;
};

// One failure that is replayed, as its latest dead letter describes it.
struct ReplayItem {
  std::string id;
  // Empty for all sinks.
  std::string sink;
  std::string part;
  int32_t replays = 0;
  UnixMillis failed_at;
  // `planned`, then `delivered`, `present`, `superseded`, `dropped`, `failed`, `sent` or
  // `discarded`. Null if the dead letter must stay pending.
  const char* result = "planned";
  // Set if the result is `failed`.
  std::string error_type;
};

// One partition's move by `offsets reset`.
struct OffsetReset {
  Partition partition;
  Offset from = 0;
  Offset to = 0;
  UnixMillis at = wall_time();
};

[[nodiscard]] ReplayEvent reset_event(const ReplayRun& run, const OffsetReset& reset);
[[nodiscard]] ReplayEvent started_event(const ReplayRun& run);
[[nodiscard]] ReplayEvent alive_event(const ReplayRun& run);
[[nodiscard]] ReplayEvent replayed_event(const ReplayRun& run, const ReplayItem& replay_item,
                                         int64_t timestamp);
[[nodiscard]] ReplayEvent finished_event(const ReplayRun& run);

// What the replay history says of one pipeline's letters. Used by one thread.
class ReplayHistory {
 public:
  ReplayHistory(const Plan& plan, kafka::TopicReader& reader);

  // Reads the new events, and returns how many of them belong to this pipeline.
  Result<uint64_t> catch_up();

  [[nodiscard]] const std::string& topic() const { return partition_.topic; }
  [[nodiscard]] ReplayIndex& replayed() { return replayed_; }
  // Whether a reset after `since` has moved the group back over the offset, and no later reset has
  // moved the group forward over it.
  [[nodiscard]] bool is_rewound(const Partition& partition, Offset offset, UnixMillis since) const;
  // The latest ten thousand runs, oldest first.
  [[nodiscard]] const std::deque<ReplayRun>& runs() const { return runs_; }

 private:
  // Returns whether the event is of this pipeline.
  Result<bool> note(const Message& message);

  std::string group_;
  Partition partition_;
  kafka::TopicReader& reader_;
  Offset position_ = 0;
  Document document_;
  ReplayIndex replayed_;
  std::deque<ReplayRun> runs_;
  std::map<Partition, std::deque<OffsetReset>> resets_;
};

}  // namespace penstock
