#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "record/message.h"

// What Penstock stores beside each committed offset, in the text that Kafka keeps for that purpose:
//
//   penstock/1 first=<ms> entries=<hash> waiting=<hash>,... old=<count> since=<ms>
//   commit=<offset> record=<offset> hash=<hash>
//
// Brokers keep these texts across upgrades. A reader ignores the keys that it does not know, so a
// key may be added; any other change, also to how a hash is made, needs a new version.
namespace penstock::kafka {

// Identifies the record at one offset of a log. A recreated topic has another record there, which
// is how it is detected.
struct Fingerprint {
  [[nodiscard]] static Fingerprint of(const Message& message);
  bool operator==(const Fingerprint&) const = default;

  Offset offset = 0;
  // Empty if no record is there.
  std::string hash;
};

// Tells whether a topic without commits is younger than the group.
struct GroupOrigin {
  UnixMillis first_start;
  // The hash of `source.topics`. Each topic that matched them at the time either has commits or is
  // listed in `waiting`. Empty if `waiting` would have been too long.
  std::string entries;
  // The name hashes of the topics that still wait for their first commit.
  std::vector<std::string> waiting;
};

// Tells whether a partition without a commit was added after the group began to read its topic.
struct TopicOrigin {
  // How many partitions `start_from` applies to. The others are read from their beginning.
  int32_t old_partitions = 0;
  UnixMillis since;
};

struct CommitMetadata {
  // Empty if another program, or a release without metadata, made the commit.
  [[nodiscard]] static std::optional<CommitMetadata> parse(std::string_view text, Offset commit);
  [[nodiscard]] std::string format(Offset commit) const;

  GroupOrigin group;
  TopicOrigin topic;
  // Identifies the log that the committed offset belongs to.
  std::optional<Fingerprint> fingerprint;
};
using MetadataByPartition = std::map<Partition, CommitMetadata>;

struct Commit {
  Offset offset = 0;
  std::optional<CommitMetadata> metadata;
};
using Commits = std::map<Partition, Commit>;

// The short hash that the metadata uses for names.
[[nodiscard]] std::string name_hash(std::string_view name);

}  // namespace penstock::kafka
