#include "kafka/log_guard.h"

#include <algorithm>

#include "base/units.h"
#include "kafka/offset_queries.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;
using Kind = LogProbe::ProbeResult::Kind;

constexpr size_t most_held = 4 * MiB;
// A check takes milliseconds. Only one that takes longer is worth a pause, which discards prefetch.
constexpr Duration longest_stall = 500ms;

}  // namespace

void LogGuard::add(const Partition& partition, Offset start,
                   std::optional<Fingerprint> fingerprint) {
  fetcher_.add(partition, start);
  Log& log = logs_[partition] = {.position = start, .last = std::move(fingerprint)};
  if (start > 0 && !log.last) {
    log.last = Fingerprint{start - 1};
    log.is_unseen = true;
  }
  doubt(partition);
}

void LogGuard::remove(const std::vector<Partition>& partitions) {
  fetcher_.remove(partitions);
  probe_.withdraw(partitions);
  for (const Partition& partition : partitions) {
    if (auto log = logs_.extract(partition)) drop_held(partition, log.mapped());
    replaced_.erase(partition);
    refused_.erase(partition);
  }
}

Result<> LogGuard::seek(const Partition& partition, Offset offset) {
  if (const auto found = logs_.find(partition); found != logs_.end()) {
    drop_held(partition, found->second);
    found->second.position = offset;
    found->second.is_paused = found->second.is_throttled = false;
    doubt(partition);
  }
  return fetcher_.seek(partition, offset);
}

Result<> LogGuard::reread(const Partition& partition) {
  const Log& log = logs_.at(partition);
  const bool was_paused = log.is_paused;
  auto moved = seek(partition, log.position);
  set_paused(partition, was_paused);
  return moved;
}

Result<> LogGuard::restart(const Partition& partition, Offset beginning) {
  if (auto moved = fetcher_.seek(partition, beginning); !moved) return moved;
  remove({partition});
  add(partition, beginning, std::nullopt);
  return {};
}

void LogGuard::doubt(const Partition& partition) {
  const auto found = logs_.find(partition);
  if (found == logs_.end()) return;
  ++found->second.doubts;
  next_questions_ = {};
}

void LogGuard::note_refusal(const Partition& partition) {
  if (!logs_.contains(partition) || !refused_.insert(partition).second) return;
  logs_.at(partition).holds_position = false;
  doubt(partition);
}

std::vector<LogGuard::Refusal> LogGuard::take_refusals() {
  std::vector<Refusal> checked;
  std::erase_if(refused_, [&](const Partition& partition) {
    if (is_in_doubt(partition)) return false;
    if (const Log& log = logs_.at(partition); log.state != State::replaced)
      checked.push_back({partition, log.position, log.holds_position});
    return true;
  });
  return checked;
}

void LogGuard::set_paused(const Partition& partition, bool paused) {
  if (const auto found = logs_.find(partition); found != logs_.end())
    apply_pause(partition, found->second, paused, found->second.is_throttled);
}

void LogGuard::apply_pause(const Partition& partition, Log& log, bool is_paused,
                           bool is_throttled) {
  const bool was_stopped = log.is_paused || log.is_throttled;
  log.is_paused = is_paused;
  log.is_throttled = is_throttled;
  if (was_stopped == (is_paused || is_throttled)) return;
  fetcher_.set_paused(partition, !was_stopped);
  if (!was_stopped) return;
  // A paused partition is not fetched, so no failed fetch would have shown that it was recreated.
  doubt(partition);
  fetcher_.nudge();
}

void LogGuard::drop_held(const Partition& partition, Log& log) {
  for (const HeldChunk& held : std::exchange(log.held, {})) held_bytes_ -= held.chunk->bytes();
  holding_.erase(partition);
}

LogGuard::State LogGuard::state(const Partition& partition) const {
  const auto found = logs_.find(partition);
  return found == logs_.end() ? State::intact : found->second.state;
}

bool LogGuard::is_in_doubt(const Partition& partition) const {
  const auto found = logs_.find(partition);
  return found != logs_.end() && found->second.state != State::replaced &&
         found->second.cleared_doubts < found->second.doubts;
}

bool LogGuard::has_doubts() const {
  return std::ranges::any_of(logs_, [this](const auto& each) {
    return each.second.state != State::missing && is_in_doubt(each.first);
  });
}

std::optional<Fingerprint> LogGuard::fingerprint(const Partition& partition) const {
  const auto found = logs_.find(partition);
  return found == logs_.end() || found->second.is_unseen ? std::nullopt : found->second.last;
}

Source::Chunks LogGuard::read(size_t bytes) {
  Source::Chunks chunks;
  release_confirmed(bytes, chunks);
  if (chunks.empty() && makes_room()) {
    for (auto& chunk : fetcher_.read(bytes)) admit(std::move(chunk), chunks);
  }
  return chunks;
}

void LogGuard::admit(std::shared_ptr<Chunk> chunk, Source::Chunks& chunks) {
  const Partition& partition = chunk->partition;
  Log& log = logs_.at(partition);
  if (log.state == State::replaced) return;
  if (log.held.empty()) log.held_since = Clock::now();
  const Level level = level_of(log);
  // The log may have been replaced even before its first chunk is read.
  if (!log.last && !chunk->messages.empty()) log.last = Fingerprint::of(chunk->messages.front());
  if (!log.last) log.confirmed = level;
  if (log.held.empty() && level <= log.confirmed) return pass_on(log, std::move(chunk), chunks);
  held_bytes_ += chunk->bytes();
  holding_.insert(partition);
  log.held.push_back({level, std::move(chunk)});
  next_questions_ = {};
  wake_();
}

void LogGuard::pass_on(Log& log, std::shared_ptr<Chunk> chunk, Source::Chunks& chunks) {
  if (!chunk->messages.empty()) {
    log.last = Fingerprint::of(chunk->messages.back());
    log.is_unseen = false;
  } else if (!log.last && chunk->end > 0) {
    log.last = Fingerprint{chunk->end - 1};
    log.is_unseen = true;
  }
  log.position = chunk->end;
  chunks.push_back(std::move(chunk));
}

void LogGuard::release_confirmed(size_t bytes, Source::Chunks& chunks) {
  size_t taken = 0;
  for (auto at = holding_.begin(); at != holding_.end();) {
    Log& log = logs_.at(*at);
    while (taken < bytes && !log.held.empty() && log.held.front().level <= log.confirmed &&
           !refused_.contains(*at)) {
      taken += log.held.front().chunk->bytes();
      pass_on(log, std::move(log.held.front().chunk), chunks);
      log.held.pop_front();
      log.held_since = Clock::now();
    }
    if (log.held.empty()) apply_pause(*at, log, log.is_paused, false);
    at = log.held.empty() ? holding_.erase(at) : std::next(at);
  }
  held_bytes_ -= taken;
}

// Whether the fetcher may be read. Past `most_held`, that is only once every partition with held
// chunks is throttled, so each partition that waits for its leader adds one read at most.
bool LogGuard::makes_room() {
  if (held_bytes_ < most_held) return true;
  bool has_room = true;
  for (const Partition& partition : holding_) {
    Log& log = logs_.at(partition);
    const bool is_waiting = log.held.front().level > log.confirmed;
    if (is_waiting && Clock::now() > log.held_since + longest_stall)
      apply_pause(partition, log, log.is_paused, true);
    has_room &= log.is_throttled;
  }
  return has_room;
}

Result<> LogGuard::poll() {
  const TimePoint now = Clock::now();
  const auto answers = probe_.poll(now);
  if (!answers) return std::unexpected(answers.error());
  for (const auto& answer : *answers) take(answer, now);
  return now < next_questions_ ? Result<>{} : ask_what_is_due(now);
}

Result<> LogGuard::ask_what_is_due(TimePoint now) {
  next_questions_ = now + 100ms;
  // A log that is recreated with the same number of records sends nothing, so quiet logs are
  // checked too, but only in occasional sweeps. Behind a slow sink each fetch counts as an
  // interruption, and each check makes the broker send a batch.
  const bool sweeps = now >= next_sweep_;
  Offsets questions;
  for (auto& [partition, log] : logs_) {
    const Level level = level_of(log);
    if (log.question || log.state == State::replaced || now < log.not_before) continue;
    if (!log.last) log.cleared_doubts = log.doubts;
    if (!log.last && !log.held.empty()) log.confirmed = level;
    if (!log.last || log.confirmed == level) continue;
    const bool is_urgent = log.state != State::intact || log.cleared_doubts < log.doubts ||
                           (!log.held.empty() && log.held.back().level > log.confirmed);
    if (!is_urgent && !sweeps) continue;
    log.question = {level, log.doubts, *log.last, log.is_unseen};
    questions[partition] = log.last->offset;
    if (!is_urgent) next_sweep_ = now + 3s + 20ms * std::ssize(logs_);
  }
  return probe_.ask(questions);
}

Result<bool> LogGuard::is_same_log(const LogProbe::ProbeResult& answer,
                                   const Fingerprint& expected) {
  const bool is_there = answer.kind == Kind::record;
  if (answer.kind == Kind::expired || (!is_there && expected.hash.empty())) return true;
  if (is_there && !expected.hash.empty()) return answer.record == expected;
  // The offset had a record and now has none, or the reverse. Compaction explains both, since each
  // replica compacts on its own.
  const std::string& topic = answer.partition.topic;
  if (state(answer.partition) == State::missing ||
      std::ranges::count(replaced_, topic, &Partition::topic) > 0)
    return false;
  if (!compacted_.contains(topic)) {
    auto is_compacted = probe_.may_be_compacted(topic);
    if (!is_compacted.value_or(false)) return is_compacted;
    compacted_.insert(topic);
  }
  throttle_.write(LogLevel::warn,
                  fmt::format("offset {} of {} is not as it was last read, as after compaction. If "
                              "the topic was replaced, run penstock offsets reset to get all of it",
                              expected.offset, to_string(answer.partition)));
  return true;
}

void LogGuard::take(const LogProbe::ProbeResult& answer, TimePoint now) {
  const Partition& partition = answer.partition;
  Log& log = logs_.at(partition);
  if (!log.question) return;
  const ProbeRequest question = std::move(*log.question);
  log.question.reset();
  next_questions_ = {};
  const auto ask_again = [&](State state) {
    log.state = state;
    log.not_before = now + 500ms;
  };
  if (answer.kind == Kind::no_log) {
    if (log.state != State::missing)
      throttle_.write(LogLevel::warn,
                      fmt::format("{} does not exist now; waiting for it", to_string(partition)));
    return ask_again(State::missing);
  }
  if (answer.kind == Kind::past_end) {
    if (log.state != State::too_short) log.too_short_since = now;
    if (now < log.too_short_since + shortness_to_believe) return ask_again(State::too_short);
    if (!question.is_unseen) return condemn(partition, log);
  }
  const auto is_same = question.is_unseen ? true : is_same_log(answer, question.expected);
  if (!is_same) return ask_again(log.state);
  if (!*is_same) return condemn(partition, log);

  log_.write(LogLevel::debug, fmt::format("the log of {} is as it was", to_string(partition)));
  log.state = State::intact;
  log.confirmed = question.level;
  log.cleared_doubts = question.doubts;
  log.holds_position = answer.kind != Kind::past_end && answer.intact_from <= log.position;
  if (log.last != question.expected) return;
  log.is_unseen = false;
  // A record that exists is better evidence for the next check than one that is gone.
  if (answer.record) log.last = answer.record;
  // `out_of_range` deals with a position that this log never had.
  if (answer.kind == Kind::past_end) log.last.reset();
}

void LogGuard::condemn(const Partition& partition, Log& log) {
  log.state = State::replaced;
  drop_held(partition, log);
  replaced_.insert(partition);
  compacted_.erase(partition.topic);
  for (const auto& [other, its_log] : logs_) {
    if (other.topic == partition.topic && !is_in_doubt(other)) doubt(other);
  }
}

}  // namespace penstock::kafka
