#include "cli/demo/feeder.h"

#include "kafka/embedded_broker.h"

namespace penstock::cli {

using kafka::EmbeddedBroker;

Result<> Feeder::feed(RecordReader& reader) {
  constexpr size_t overhead_per_record = 32;
  constexpr size_t largest_batch = EmbeddedBroker::safe_backlog / 8;
  std::vector<std::string> lines;
  size_t bytes = 0;
  for (bool is_at_end = false; !is_at_end;) {
    const auto line = reader.next();
    if (!line) return std::unexpected(line.error());
    is_at_end = !*line;
    // A long line travels alone, or the broker might drop its neighbours to make room for it.
    if (is_at_end || bytes >= largest_batch || (*line)->size() > largest_batch) {
      if (auto sent = send(std::exchange(lines, {}), std::exchange(bytes, 0)); !sent) return sent;
    }
    if (*line) bytes += lines.emplace_back(**line).size() + overhead_per_record;
  }
  wait_for_room(EmbeddedBroker::safe_backlog);
  return {};
}

Result<> Feeder::send(const std::vector<std::string>& lines, size_t bytes) {
  if (lines.empty()) return {};
  wait_for_room(bytes);
  std::vector<kafka::OutgoingRecord> records;
  records.reserve(lines.size());
  for (const std::string& line : lines)
    records.push_back({.topic = topic_, .value = line, .partition = 0});
  {
    const std::scoped_lock lock{mutex_};
    produced_ += std::ssize(lines);
    backlog_.emplace_back(produced_, bytes);
    backlog_bytes_ += bytes;
  }
  for (const auto& result : producer_.send(records, Clock::now() + std::chrono::seconds{30})) {
    if (!result)
      return fail("the embedded broker did not take the input: {}", result.error().message);
  }
  return {};
}

void Feeder::wait_for_room(size_t bytes) {
  std::unique_lock lock{mutex_};
  commit_moved_.wait(lock, [&] {
    return backlog_.empty() || backlog_bytes_ + bytes <= EmbeddedBroker::safe_backlog;
  });
}

void Feeder::note_commit(Offset offset) {
  const std::scoped_lock lock{mutex_};
  committed_ = offset;
  for (; !backlog_.empty() && backlog_.front().first <= offset; backlog_.pop_front())
    backlog_bytes_ -= backlog_.front().second;
  commit_moved_.notify_one();
}

Offset Feeder::produced() {
  const std::scoped_lock lock{mutex_};
  return produced_;
}

Offset Feeder::committed() {
  const std::scoped_lock lock{mutex_};
  return committed_;
}

}  // namespace penstock::cli
