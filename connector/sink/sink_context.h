#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kafka/settings.h"
#include "kafka/source.h"
#include "sink/checkpoint.h"

namespace penstock {

// An entry of the replay history.
struct ReplayEvent {
  std::string key;
  std::string value;
};

// One try to commit to a table.
struct TableCommit {
  // Another writer was first. The rest is then not set.
  bool is_conflict = false;
  size_t data_files = 0;
  // Kafka's timestamp of the newest record in them.
  std::optional<UnixMillis> newest_record;
};

// What a sink may know of the pipeline that opens it.
struct SinkContext {
  // The group that Kafka knows, under which sinks store what they have.
  [[nodiscard]] const std::string& group() const { return source.membership.at("group.id"); }

  Logger log;
  kafka::SourceSettings source;
  kafka::DeadLetterTopic dead_letter_topic;
  Sender sender;
  // The sink gets dead letters again, which lie below its checkpoints. There is no group member.
  bool is_replay = false;
  // This sink's share of `limits.memory`, for data that it stages.
  size_t staging_memory = 0;
  // For the metrics of a sink that commits to tables. It may be called from any thread.
  std::function<void(const TableCommit&)> on_table_commit = [](const TableCommit& /*commit*/) {};
  // The next two are for a transactional sink, and may be called from any thread.
  // Only outside a replay.
  std::function<Membership()> membership;
  // Only in a replay. The sink writes these to the first partition of the replay history, in the
  // transaction in which it would otherwise commit the offsets.
  std::function<std::vector<ReplayEvent>(const CheckpointBatch&)> replay_events;
};

}  // namespace penstock
