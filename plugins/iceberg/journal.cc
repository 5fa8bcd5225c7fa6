#include "iceberg/journal.h"

#include "base/digest.h"
#include "iceberg/avro.h"
#include "iceberg/errors.h"

namespace penstock::iceberg {
namespace {

constexpr size_t most_journal_files = 48;
constexpr size_t most_merged_entries = 32'768;

}  // namespace

Journal::Journal(const Table& table, std::string name) : table_(table), name_(std::move(name)) {
  const Json value = read_own_property(table, name_);
  if (value.is_null()) return;
  sequence_ = value.at("sequence");
  // The keys would keep a replay from adding records that the table has lost.
  if (name_ == "replays" && is_rolled_back(table, sequence_)) {
    sequence_ = 0;
    return;
  }
  complete_since_ = UnixMillis{Duration{value.at("complete_since").get<int64_t>()}};
  for (const Json& file : value.at("files"))
    files_.push_back({file.at(0), file.at(1), file.at(2), file.at(3), file.at(4)});
}

void Journal::store(Changes& changes) const {
  Json files = Json::array();
  for (const auto& [name, entries, first, end, written_at] : files_)
    files.push_back({name, entries, first, end, written_at});
  changes.properties[property_prefix(table_.warehouse()) + name_] = Json{
      {"version", 1},
      {"complete_since", complete_since_.time_since_epoch().count()},
      {"sequence", sequence_},
      {"files", files}}.dump();
}

// Spark's removal of orphan files skips a folder whose name starts with an underscore.
std::string Journal::location_of(const File& file) const {
  return fmt::format("{}/_penstock/{}.avro", table_.metadata().data_folder(),
                     FilePath{file.name}.filename().string());
}

void Journal::forget(const File& file) {
  // The members' clocks may differ.
  constexpr std::chrono::hours margin{1};
  complete_since_ = std::max(complete_since_, UnixMillis{Duration{file.written_at}} + margin);
}

void Journal::read_file(const File& file, const Visit& visit, Deadline deadline) {
  auto content = table_.storage().read(location_of(file), deadline);
  if (!content) return forget(file);
  AvroFile{std::move(*content), location_of(file)}.for_each([&](AvroReader& in) {
    Entry entry{std::string{in.read_bytes()}, in.read_long(), in.read_long(),
                std::string{in.read_bytes()}};
    visit(entry);
  });
}

Journal::File Journal::write_file(std::span<const Entry> entries, Changes& changes,
                                  Deadline deadline) const {
  const Json schema =
      avro_record("entry", {avro_field(1, "partition", "string"), avro_field(2, "first", "long"),
                            avro_field(3, "end", "long"), avro_field(4, "text", "string")});
  AvroFileWriter writer{{{"avro.schema", schema.dump()}}};
  File file{random_hex(8), entries.size(), INT64_MAX, 0, wall_time().time_since_epoch().count()};
  for (const auto& [partition, first, end, text] : entries) {
    std::string& out = writer.next_record();
    append_bytes(out, partition);
    append_long(out, first);
    append_long(out, end);
    append_bytes(out, text);
    file.first = std::min(file.first, first);
    file.end = std::max(file.end, end);
  }
  table_.storage().write(location_of(file), std::move(writer).finish(), false, deadline);
  changes.new_files.push_back(location_of(file));
  return file;
}

void Journal::read(Offset first, Offset end, const Visit& visit, Deadline deadline) {
  for (const File& file : files_) {
    if (file.first < end && file.end > first) read_file(file, visit, deadline);
  }
}

void Journal::add(std::vector<Entry> entries, Changes& changes, Deadline deadline) {
  if (entries.empty()) return;
  for (; !files_.empty() && files_.back().entries <= 2 * entries.size() &&
         files_.back().entries + entries.size() <= most_merged_entries;
       files_.pop_back()) {
    read_file(files_.back(), [&](Entry& entry) { entries.push_back(std::move(entry)); }, deadline);
    changes.old_files.push_back(location_of(files_.back()));
  }
  files_.push_back(write_file(entries, changes, deadline));
  sequence_ = table_.metadata().last_sequence + 1;
  if (files_.size() > most_journal_files) {
    forget(files_.front());
    changes.old_files.push_back(location_of(files_.front()));
    files_.erase(files_.begin());
  }
  store(changes);
}

void Journal::forget_from(const Offsets& offsets, Changes& changes, Deadline deadline) {
  std::map<std::string, Offset> limits;
  for (const auto& [partition, offset] : offsets) limits[to_string(partition)] = offset;
  for (File& file : files_) {
    std::vector<Entry> kept;
    bool is_changed = false;
    const auto cut = [&](Entry& entry) {
      if (const auto limit = limits.find(entry.partition);
          limit != limits.end() && entry.end > limit->second) {
        entry.end = limit->second;
        is_changed = true;
      }
      if (entry.first < entry.end) kept.push_back(std::move(entry));
    };
    read_file(file, cut, deadline);
    if (!is_changed) continue;
    changes.old_files.push_back(location_of(file));
    file = kept.empty() ? File{} : write_file(kept, changes, deadline);
  }
  std::erase_if(files_, [](const File& file) { return file.entries == 0; });
  store(changes);
}

void add_gap_entries(const Partition& partition, std::span<const Gap> gaps,
                     std::vector<Journal::Entry>& entries) {
  for (const auto& [first, end, part] : gaps)
    entries.push_back({to_string(partition), first, end, part});
}

std::optional<GapList> read_gaps(Table& table, const Partition& partition, Offset first,
                                 Offset last, Deadline deadline) {
  const auto stored = read_offset(table, partition);
  if (!stored || !stored->gaps_origin) return std::nullopt;
  std::vector<Gap> gaps;
  Journal journal = Journal::of_gaps(table);
  const std::string name = to_string(partition);
  journal.read(
      first, last + 1,
      [&](Journal::Entry& entry) {
        if (entry.partition == name && entry.first <= last && entry.end > first)
          gaps.push_back({entry.first, entry.end, std::move(entry.text)});
      },
      deadline);
  if (journal.complete_since() != Journal::of_gaps(table).complete_since()) {
    // A member may have just merged the missing file into another.
    const Json before = read_own_property(table, "gaps");
    table.load(deadline);
    if (read_own_property(table, "gaps") != before)
      return read_gaps(table, partition, first, last, deadline);
  }
  // The table has nothing from its offset on.
  gaps.push_back({stored->checkpoint.next, INT64_MAX});
  return GapList{
      {stored->gaps_origin->offset, std::max(stored->gaps_origin->time, journal.complete_since())},
      std::move(gaps)};
}

}  // namespace penstock::iceberg
