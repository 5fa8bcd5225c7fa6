#include "cli/demo/feeder.h"

#include "base/text.h"
#include "kafka/embedded_broker.h"

namespace penstock::cli {

using kafka::EmbeddedBroker;

Result<> Feeder::feed(std::istream& input) {
  constexpr size_t overhead_per_record = 32;
  constexpr size_t largest_batch = EmbeddedBroker::safe_backlog / 8;
  const auto buffer = std::make_unique_for_overwrite<char[]>(EmbeddedBroker::largest_record + 2);
  std::vector<std::string> lines;
  size_t bytes = 0;
  for (size_t number = 1; !input.eof(); ++number) {
    input.getline(buffer.get(), EmbeddedBroker::largest_record + 2);
    if (input.bad()) return fail("cannot read line {} of the input", number);
    if (input.fail() && !input.eof())
      return fail("line {} is longer than {}, which the embedded broker cannot hold; use Kafka",
                  number, format_size(EmbeddedBroker::largest_record));
    std::string_view line{buffer.get(),
                          static_cast<size_t>(input.gcount()) - (input.eof() ? 0 : 1)};
    if (number == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      return fail("the input is UTF-16; save it as UTF-8");
    }
    if (number == 1) line = without_bom(line);
    if (line.ends_with('\r')) line.remove_suffix(1);
    // A long line travels alone, or the broker might drop its neighbours to make room for it.
    if (line.size() > largest_batch) {
      if (auto sent = send(std::exchange(lines, {}), std::exchange(bytes, 0)); !sent) return sent;
    }
    if (!trim(line).empty()) bytes += lines.emplace_back(line).size() + overhead_per_record;
    if (bytes < largest_batch && !input.eof()) continue;
    if (auto sent = send(std::exchange(lines, {}), std::exchange(bytes, 0)); !sent) return sent;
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
