#pragma once

#include "iceberg/stored_offsets.h"

namespace penstock::iceberg {

// A list about ranges of offsets that is too long for a property: a sink's gaps, or the keys of the
// items that replays have added. It lies in files that a property names, so it changes together
// with the table. Small files are merged, and beyond 48 files the oldest is forgotten. So is one
// that has gone missing. Blocking, and throws what `guarded` catches.
class Journal {
 public:
  struct Entry {
    // As `to_string` gives it.
    std::string partition;
    Offset first = 0;
    Offset end = 0;
    std::string text;
  };
  using Visit = std::function<void(Entry&)>;

  // As of the table's metadata now. `table` must outlive this.
  [[nodiscard]] static Journal of_gaps(const Table& table) { return {table, "gaps"}; }
  [[nodiscard]] static Journal of_replays(const Table& table) { return {table, "replays"}; }

  // Visits at least the entries that overlap the offsets from `first` up to `end`.
  void read(Offset first, Offset end, const Visit& visit, Deadline deadline);
  // Entries from before this time may be missing.
  [[nodiscard]] UnixMillis complete_since() const { return complete_since_; }

  // These two write files, and add to a commit what makes them count.
  void add(std::vector<Entry> entries, Changes& changes, Deadline deadline);
  // Cuts each partition's entries off at its offset.
  void forget_from(const Offsets& offsets, Changes& changes, Deadline deadline);

 private:
  struct File {
    std::string name;
    size_t entries = 0;
    Offset first = 0;
    Offset end = 0;
    int64_t written_at = 0;
  };

  Journal(const Table& table, std::string name);
  [[nodiscard]] std::string location_of(const File& file) const;
  void read_file(const File& file, const Visit& visit, Deadline deadline);
  [[nodiscard]] File write_file(std::span<const Entry> entries, Changes& changes,
                                Deadline deadline) const;
  void forget(const File& file);
  void store(Changes& changes) const;

  const Table& table_;
  std::string name_;
  // Oldest first.
  std::vector<File> files_;
  UnixMillis complete_since_;
  // Of the last commit that added entries.
  int64_t sequence_ = 0;
};

void add_gap_entries(const Partition& partition, std::span<const Gap> gaps,
                     std::vector<Journal::Entry>& entries);

// As `OffsetStore::read_gaps`, for one table.
[[nodiscard]] std::optional<GapList> read_gaps(Table& table, const Partition& partition,
                                               Offset first, Offset last, Deadline deadline);

}  // namespace penstock::iceberg
