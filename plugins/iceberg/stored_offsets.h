#pragma once

#include "iceberg/append.h"
#include "sink/checkpoint.h"

// A sink's checkpoints are properties of the table, where expiry cannot remove them. Each is named
// `penstock.GROUP/SINK/TOPIC-PARTITION`. A snapshot's summary repeats the offsets that it has
// moved.
namespace penstock::iceberg {

struct StoredOffset {
  // Each change that Penstock makes alters one of these three.
  [[nodiscard]] bool is_same_as(const StoredOffset& other) const {
    return writer == other.writer && checkpoint.fence == other.checkpoint.fence &&
           checkpoint.next == other.checkpoint.next;
  }

  Checkpoint checkpoint;
  // Random for each claim. It names the folder of the data files that start with this partition.
  std::string writer;
  // Of the last snapshot that added records of the partition, or 0. Properties outlive a rollback,
  // so only this shows one.
  int64_t sequence = 0;
  // Only an exactly-once sink stores this.
  std::optional<GapsOrigin> gaps_origin;
};

// The start of the names of all this sink's properties.
[[nodiscard]] std::string property_prefix(const Warehouse& warehouse);

// A property that Penstock has written, or null. Fails for good if it is damaged, or is from a
// newer release.
[[nodiscard]] Json read_own_property(const Table& table, const std::string& name);

[[nodiscard]] std::optional<StoredOffset> read_offset(const Table& table,
                                                      const Partition& partition);
void write_offset(const Table& table, const Partition& partition, const StoredOffset& stored,
                  Changes& changes);

[[nodiscard]] std::string new_writer();
// What a claim or a reset stores, with a new writer. Moving an offset forward adds to `skipped`.
[[nodiscard]] StoredOffset moved_offset(const std::optional<StoredOffset>& before, Checkpoint to,
                                        bool is_exactly_once, std::vector<Gap>& skipped);

// Whether the commit with that sequence number is no longer part of the main branch.
[[nodiscard]] bool is_rolled_back(const Table& table, int64_t sequence);
// Fails for good if the table has lost records of these partitions that its offsets still count, or
// records that a replay has added.
void check_not_rolled_back(const Table& table, const std::vector<Partition>& partitions);

// Where a file goes whose first record is `first`.
[[nodiscard]] std::string data_location(const Table& table, const std::string& writer,
                                        const Message& first);
// Once newer fences are stored: removes the files of these earlier writers that no commit has
// taken. A file was committed if its first record lies below the writer's last offset. It never
// fails.
void remove_strays(const Table& table, std::span<const StoredOffset> earlier, Deadline deadline);

}  // namespace penstock::iceberg
