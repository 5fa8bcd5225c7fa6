#include "repair/later_writes.h"

#include <algorithm>

namespace penstock {
namespace {

size_t hash_of(const Partition& partition, Offset offset, int64_t timestamp, std::string_view sink,
               std::string_view part) {
  return std::hash<std::string>{}(
      fmt::format("{} {} {} {} {}", to_string(partition), offset, timestamp, part, sink));
}

}  // namespace

Result<std::unique_ptr<LaterWrites>> LaterWrites::open(const Plan& plan,
                                                       const std::atomic<bool>& stops) {
  std::vector<std::unique_ptr<RowIdentifier>> identifiers;
  identifiers.reserve(plan.sinks.size());
  for (const SinkPlan& sink : plan.sinks) identifiers.push_back(sink.sink->make_row_identifier());
  if (std::ranges::all_of(identifiers, std::logical_not{})) return nullptr;
  auto reader = kafka::TopicReader::open(plan.source);
  if (!reader) return std::unexpected(reader.error());
  auto commits = (*reader)->commits((*reader)->partitions().value_or(std::vector<Partition>{}));
  if (!commits) return std::unexpected(commits.error());
  std::unique_ptr<LaterWrites> writes{new LaterWrites{plan, stops}};
  writes->identifiers_ = std::move(identifiers);
  writes->has_unsafe_look_up_ = plan.has_look_up_other_than_get();
  writes->reader_ = std::move(*reader);
  writes->commits_ = std::move(*commits);
  return writes;
}

bool LaterWrites::concerns(const StoredLetter& letter) const {
  for (size_t sink = 0; sink < identifiers_.size(); ++sink) {
    if (identifiers_[sink] &&
        (letter.lacking_sink().empty() || letter.lacking_sink() == plan_.sinks[sink].name()))
      return true;
  }
  return false;
}

void LaterWrites::note_unwritten(const StoredLetter& letter) {
  unwritten_.insert(hash_of(letter.partition, letter.offset, letter.timestamp,
                            letter.lacking_sink(), letter.part));
}

bool LaterWrites::is_unwritten(const Message& message, size_t sink,
                               std::string_view own_part) const {
  const auto is_noted = [&](std::string_view name, std::string_view part) {
    return unwritten_.contains(
        hash_of(*message.partition, message.offset, message.timestamp, name, part));
  };
  for (std::string_view part = own_part;;
       part = part.substr(0, part.contains('-') ? part.rfind('-') : 0)) {
    if (is_noted("", part) || is_noted(plan_.sinks[sink].name(), part)) return true;
    if (part.empty()) return false;
  }
}

bool LaterWrites::was_written(const DeadLetter& letter) const {
  for (size_t sink = 0; letter.stage != Stage::decode && sink < identifiers_.size(); ++sink) {
    if (identifiers_[sink] &&
        (letter.lacking_sink().empty() || letter.lacking_sink() == plan_.sinks[sink].name()) &&
        !is_unwritten(*letter.message, sink, letter.part))
      return true;
  }
  return false;
}

Result<std::vector<ReplayedRow>> LaterWrites::rows_of(const std::shared_ptr<const Chunk>& record,
                                                      Log* log) {
  if (stops_) return fail("interrupted");
  const auto processed = trial_->process(record);
  if (!processed) return std::unexpected(processed.error());
  for (const Rejection& each : (*processed)->rejections) {
    if (log != nullptr && was_written(each.letter)) log->last_failure = each.letter.message->offset;
  }
  std::vector<ReplayedRow> rows;
  for (const Item& item : (*processed)->items) {
    if (!identifiers_[item.sink]) continue;
    const SinkPlan& sink = plan_.sinks[item.sink];
    auto change = identifiers_[item.sink]->identify(item, sink.deadline());
    if (!change) return fail(R"(sink "{}": {})", sink.name(), change.error().message);
    if (!*change) continue;
    const auto version = (*change)->version_cell;
    rows.push_back({item.sink,
                    std::string{item.part},
                    {item.message->offset, rows.size()},
                    std::move(**change),
                    std::string{version ? item.cells[*version].text() : ""}});
  }
  return rows;
}

Result<> LaterWrites::watch(const std::shared_ptr<const Chunk>& record) {
  constexpr size_t bytes_per_row = 200;
  const Message& message = record->messages.front();
  if (has_unsafe_look_up_ || message.restore != 0) return {};
  const auto rows = rows_of(record);
  if (!rows) return std::unexpected(rows.error());
  for (const ReplayedRow& row : *rows) {
    Log& log = logs_[record->partition];
    log.next = std::min(log.next, message.offset);
    if (log.timestamps.try_emplace(message.offset).second) watched_bytes_ += bytes_per_row / 4;
    if (log.sinks[row.sink].watch(row.change))
      watched_bytes_ += bytes_per_row + row.change.key.size();
  }
  if (watched_bytes_ <= plan_.memory_limit) return {};
  return fail(
      "the dead letters have too many rows to compare with later records; replay fewer at a time "
      "with --until, or raise limits.memory");
}

Result<> LaterWrites::catch_up() {
  std::vector<Partition> partitions;
  for (const auto& [partition, log] : logs_) {
    if (partition.number < std::ssize(reader_->partitions(partition.topic)))
      partitions.push_back(partition);
  }
  if (partitions.empty()) return {};
  const auto bounds = reader_->bounds(partitions);
  if (!bounds) return std::unexpected(bounds.error());
  Offsets from;
  for (const Partition& partition : partitions) {
    Log& log = logs_.at(partition);
    log.start = bounds->first.at(partition);
    log.end = bounds->second.at(partition);
    from[partition] = std::clamp(std::exchange(log.next, log.end), log.start, log.end);
  }
  Result<> visited;
  const auto has_read = reader_->read(from, bounds->second, [&](const Message& message) {
    return (visited = read(message)).has_value();
  });
  return visited ? has_read : visited;
}

Result<> LaterWrites::read(const Message& message) {
  constexpr Offset records_between_reports = 1'000'000;
  Log& log = logs_.at(*message.partition);
  if (const auto watched = log.timestamps.find(message.offset); watched != log.timestamps.end())
    watched->second = message.timestamp;
  if ((message.offset + 1) % records_between_reports == 0) {
    progress_.write(
        LogLevel::info,
        fmt::format("looking for later records of the same rows: {} is at offset {} of {}",
                    to_string(*message.partition), message.offset + 1, log.end));
  }

  const auto commit = commits_.find(*message.partition);
  const bool is_committed = commit != commits_.end() && message.offset < commit->second;
  const auto rows = rows_of(Chunk::of(message), is_committed ? &log : nullptr);
  if (!rows) return std::unexpected(rows.error());
  for (const ReplayedRow& row : *rows) {
    if (is_unwritten(message, row.sink, row.part)) continue;
    RowHistory& history = log.sinks[row.sink];
    is_committed ? history.add_written(row.change, row.position, row.version)
                 : history.add_uncommitted(row.change, row.position);
  }
  return {};
}

std::string LaterWrites::obstacle_to(const Message& message) const {
  const auto found = logs_.find(*message.partition);
  if (message.restore == 0 && found != logs_.end()) {
    const Log& log = found->second;
    if (log.last_failure > message.offset) {
      return fmt::format(
          "before the record {}-{}, which was written but fails under this pipeline file, so its "
          "row is not known; "
          "make the file take that record too, or add --superseded",
          to_string(*message.partition), log.last_failure);
    }
    const auto watched = log.timestamps.find(message.offset);
    if (watched != log.timestamps.end() && log.start <= message.offset + 1 &&
        message.offset < log.end &&
        watched->second.value_or(message.timestamp) == message.timestamp)
      return "";
  }
  return "whose later records are not in the topic, so newer rows may exist; --superseded writes "
         "them all the same";
}

Result<std::string> LaterWrites::judge(ReplayRecord& record) {
  const auto is_keyed = [this](const ReplayItem& item) {
    return concerns({.only_sink = item.sink});
  };
  if (std::ranges::none_of(record.items, is_keyed)) return "";
  if (has_unsafe_look_up_) {
    return "whose rows cannot be compared with later records, since a look-up is not a GET; "
           "--superseded writes them all the same";
  }
  auto rows = rows_of(record.chunk);
  if (!rows) return std::unexpected(rows.error());
  std::erase_if(*rows, [&](const ReplayedRow& row) {
    return !record.wants(plan_.sinks[row.sink].name(), row.part);
  });
  if (rows->empty()) return "";
  if (std::string obstacle = obstacle_to(record.message()); !obstacle.empty()) return obstacle;
  for (ReplayedRow& row : *rows) {
    RowHistory& history = logs_.at(record.chunk->partition).sinks[row.sink];
    // A step that uses the clock or a service can name another row each time.
    if (history.watch(row.change)) return "whose row has changed during the replay; try again";
    row.remainder = history.remainder_of(row.change, row.position, row.version);
    if (row.remainder.is_undecided)
      return "with a later record for the same row that is not yet committed; try again once the "
             "group has caught up";
  }
  record.rows = std::move(*rows);
  return "";
}

void LaterWrites::note_replayed(const ReplayRecord& record) {
  for (const ReplayedRow& row : record.rows) {
    if (row.remainder.is_superseded || record.has_failed(plan_.sinks[row.sink].name(), row.part))
      continue;
    logs_.at(record.chunk->partition)
        .sinks.at(row.sink)
        .add_written(row.change, row.position, row.version);
  }
}

}  // namespace penstock
