#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "restore/archive_lines.h"
#include "restore/archived_record.h"

namespace penstock {

// The records to restore, by their timestamps.
struct TimeRange {
  std::optional<UnixMillis> since;
  // The first time that is left out.
  std::optional<UnixMillis> until;
};

// Reads one partition's files in the order of the offsets. Several files may cover one range of
// offsets, as when records choose their folder, or after a crash or a replay. Not thread-safe.
class PartitionReader {
 public:
  // `archive` and `files` must outlive this. The files must be sorted by their first offsets.
  PartitionReader(Archive& archive, std::span<const ArchiveFile> files, Formats formats,
                  TimeRange times)
      : archive_(archive), unopened_(files), formats_(formats), times_(times) {}

  // Null at the end. Valid until the next call. A record that the archive has twice is given once.
  // It also gives the records outside the time range, so that the caller is never kept waiting.
  [[nodiscard]] Result<const Message*> next();
  [[nodiscard]] bool is_in_range(const Message& message) const;

  // Of the files as they are stored, since the last call.
  [[nodiscard]] uint64_t take_bytes_read() { return std::exchange(bytes_read_, 0); }

 private:
  struct Cursor {
    Cursor(Archive& archive, const ArchiveFile& file, Formats formats)
        : lines(archive, file), record(formats), lowest(file.first_offset) {}

    ArchiveLines lines;
    ArchivedRecord record;
    // That its next line may have.
    Offset lowest;
  };
  struct Previous {
    Partition partition;
    Offset offset = 0;
    int64_t timestamp = 0;
    std::string id;
  };

  // Reads the cursor's next line, and keeps the cursor unless its file has ended.
  Result<> advance(std::unique_ptr<Cursor> cursor);
  Result<bool> is_duplicate(const Cursor& cursor);

  Archive& archive_;
  std::span<const ArchiveFile> unopened_;
  Formats formats_;
  TimeRange times_;
  // By the offset of the record that each has read.
  std::multimap<Offset, std::unique_ptr<Cursor>> cursors_;
  // Its record was given last.
  std::unique_ptr<Cursor> current_;
  // The last record in the time range.
  std::optional<Previous> previous_;
  uint64_t bytes_read_ = 0;
};

}  // namespace penstock
