#include "kafka/log_restarter.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;

std::string describe(const std::set<Partition>& replaced) {
  return fmt::format(
      "the log of {} no longer holds the last record that was read: the topic was made anew or cut "
      "short",
      to_string(std::vector(replaced.begin(), replaced.end())));
}

}  // namespace

Result<> LogRestarter::poll(bool may_commit) {
  const TimePoint now = Clock::now();
  if (!failure_) return failure_;
  if (now < watches_leaders_until_ && monitor_.ignored_leaders() > ignored_leaders_) {
    return fail(
        "librdkafka cannot follow the topic that was made anew, since it holds on to the old one's "
        "leaders. The next start reads the topic from its beginning");
  }
  if (guard_.replaced().empty()) {
    stop_by_.reset();
    return {};
  }
  std::vector<Partition> uncommitted;
  for (const Partition& partition : guard_.replaced()) {
    commits_.note_new_topic(partition);
    if (!committed_.contains(partition)) uncommitted.push_back(partition);
  }
  if (!uncommitted.empty() && may_commit && !is_committing_ && now >= next_commit_)
    commit_beginnings(uncommitted);
  if (!stops_) return {};
  // Wait for the checks of the topic's other partitions, so that one stop covers them all.
  stop_by_ = stop_by_.value_or(now + 10s);
  if ((!uncommitted.empty() || guard_.has_doubts()) && now < *stop_by_) return {};
  return fail(
      "{}. Records that were not read before then are gone. {}; to go on without a stop, set "
      "source.out_of_range to earliest",
      describe(guard_.replaced()),
      uncommitted.empty() ? "The next start reads the log from its beginning"
                          : "To read the log from its beginning, run penstock offsets reset");
}

std::optional<Offset> LogRestarter::beginning(const Partition& partition) const {
  const auto found = beginnings_.find(partition);
  return found == beginnings_.end() ? std::nullopt : std::optional{found->second};
}

void LogRestarter::commit_beginnings(const std::vector<Partition>& partitions) {
  const auto try_later = [this, partitions](std::string_view cause) {
    next_commit_ = Clock::now() + 200ms;
    throttle_.write(LogLevel::warn, fmt::format("cannot commit the beginning of {} yet: {}",
                                                to_string(partitions), cause));
  };
  // A log that was only cut short need not begin at 0.
  const auto found = positions_.beginnings(partitions, Clock::now() + 2s);
  if (!found) return try_later(found.error().message);
  for (const auto& [partition, offset] : *found) beginnings_[partition] = offset;
  is_committing_ = true;
  commits_.send(*found, [this, partitions, try_later](rd_kafka_resp_err_t error) {
    is_committing_ = false;
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return try_later(rd_kafka_err2str(error));
    for (const Partition& partition : partitions) {
      if (beginnings_.contains(partition)) committed_.insert(partition);
    }
  });
}

Source::Chunks LogRestarter::restart() {
  Source::Chunks chunks;
  if (stops_ || committed_.empty()) return chunks;
  positions_.settings().log.warn("{}; reading it from its beginning", describe(committed_));
  for (const Partition& partition : std::exchange(committed_, {})) {
    const Offset start = beginnings_.extract(partition).mapped();
    if (auto restarted = guard_.restart(partition, start); !restarted) {
      failure_ = std::move(restarted);
      continue;
    }
    chunks.push_back(std::make_shared<Chunk>(partition, start));
  }
  ignored_leaders_ = monitor_.ignored_leaders();
  watches_leaders_until_ = Clock::now() + 60s;
  return chunks;
}

void LogRestarter::remove(const std::vector<Partition>& partitions) {
  for (const Partition& partition : partitions) {
    committed_.erase(partition);
    beginnings_.erase(partition);
  }
}

}  // namespace penstock::kafka
