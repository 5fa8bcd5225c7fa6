#include "restore/partition_reader.h"

#include <algorithm>

namespace penstock {
namespace {

// A sink has at most 1,024 open for a partition, and replays may add some.
constexpr size_t most_overlapping_files = 4096;

}  // namespace

bool PartitionReader::is_in_range(const Message& message) const {
  const UnixMillis time{Duration{message.timestamp}};
  return (!times_.since || time >= *times_.since) && (!times_.until || time < *times_.until);
}

Result<> PartitionReader::advance(std::unique_ptr<Cursor> cursor) {
  const auto line = cursor->lines.next(std::max(4 * MiB / (cursors_.size() + 1), 16 * KiB));
  bytes_read_ += cursor->lines.take_bytes_read();
  if (!line) return std::unexpected(line.error());
  if (!*line) return {};
  if (const auto parsed = cursor->record.parse(**line); !parsed)
    return fail("{}: the line {}", cursor->lines.where(), parsed.error());
  const Offset offset = cursor->record.message().offset;
  if (offset < std::exchange(cursor->lowest, offset))
    return fail(
        "{}: offset {} is out of order; a file must have the name and the order that its sink gave "
        "it",
        cursor->lines.where(), offset);
  cursors_.emplace(offset, std::move(cursor));
  return {};
}

Result<bool> PartitionReader::is_duplicate(const Cursor& cursor) {
  const Message& message = cursor.record.message();
  if (previous_ && previous_->partition != *message.partition)
    return fail(
        "{}: the record is from {}, but those before it are from {}; a file must have one "
        "partition",
        cursor.lines.where(), to_string(*message.partition), to_string(previous_->partition));
  if (!previous_ || previous_->offset != message.offset) {
    if (!previous_) previous_.emplace(Previous{*message.partition});
    previous_->offset = message.offset;
    previous_->timestamp = message.timestamp;
    previous_->id = cursor.record.id();
    return false;
  }
  if (previous_->timestamp != message.timestamp)
    return fail(
        "{}: the archive has two different records at offset {}, as after the topic was recreated. "
        "Restore "
        "them apart, with --since and --until",
        cursor.lines.where(), message.offset);
  if (previous_->id != cursor.record.id())
    return fail(
        "{}: the archive has the parts of a record that a step has split, and only whole records "
        "can be restored",
        cursor.lines.where());
  return true;
}

Result<const Message*> PartitionReader::next() {
  for (;;) {
    if (auto moved = current_ ? advance(std::move(current_)) : Result<>{}; !moved)
      return std::unexpected(moved.error());
    for (; !unopened_.empty() &&
           (cursors_.empty() || unopened_.front().first_offset <= cursors_.begin()->first);
         unopened_ = unopened_.subspan(1)) {
      if (cursors_.size() == most_overlapping_files)
        return fail("more than {} files cover offset {}; restore their folders one after the other",
                    most_overlapping_files, unopened_.front().first_offset);
      if (auto opened = advance(std::make_unique<Cursor>(archive_, unopened_.front(), formats_));
          !opened)
        return std::unexpected(opened.error());
    }
    if (cursors_.empty()) return nullptr;
    current_ = std::move(cursors_.extract(cursors_.begin()).mapped());
    const auto repeats = is_in_range(current_->record.message()) ? is_duplicate(*current_) : false;
    if (!repeats) return std::unexpected(repeats.error());
    if (!*repeats) return &current_->record.message();
  }
}

}  // namespace penstock
