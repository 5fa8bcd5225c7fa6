#include "checks/pipeline_probe.h"

#include "repair/dead_letter_reader.h"
#include "runtime/status.h"

namespace penstock {

Result<> PipelineProbe::read_letters() {
  kafka::TopicReader& reader = tracker_.reader();
  if (!history_) history_ = std::make_unique<ReplayHistory>(plan_, reader);
  const auto events = history_->catch_up();
  if (!events) return std::unexpected(events.error());
  auto topic = DeadLetterReader::open(plan_, reader);
  if (!topic) return std::unexpected(topic.error());
  if (*events == 0 && topic->ends() == letters_.ends) return {};
  PendingLetters pending{topic->ends(), topic->keep_to_newest(most_letters_read)};
  UnixMillis latest;
  const auto read = topic->read({}, [&](const StoredLetter& letter) -> Result<> {
    if (history_->replayed().covers(letter)) return {};
    ++pending.count;
    pending.offsets[letter.partition].insert(letter.offset);
    if (letter.failed_at < latest) return {};
    latest = letter.failed_at;
    pending.latest_error =
        fmt::format("{} in {}: {}", letter.error_type,
                    describe_component(letter.stage, std::string{letter.component}),
                    letter.error_message.substr(0, KiB));
    return {};
  });
  if (!read) return std::unexpected(read.error());
  letters_ = std::move(pending);
  return {};
}

size_t PipelineProbe::rejected_in_a_row() const {
  // A transaction's marker may follow each record.
  constexpr Offset widest_step = 2;
  size_t total = 0;
  size_t longest = 0;
  size_t partitions = 0;
  for (const kafka::Lag& lag : tracker_.latest().lags) {
    const auto failed = letters_.offsets.find(lag.partition);
    if (failed == letters_.offsets.end()) continue;
    size_t run = 0;
    Offset next = lag.position;
    for (auto at = std::make_reverse_iterator(failed->second.lower_bound(next));
         at != failed->second.rend() && next - *at <= widest_step; ++at, ++run)
      next = *at;
    // The commit trails the letters, and far behind a sink that holds records or is down.
    Offset previous = lag.position - 1;
    for (auto at = failed->second.lower_bound(lag.position);
         at != failed->second.end() && *at < lag.end && *at - previous <= widest_step; ++at, ++run)
      previous = *at;
    total += run;
    longest = std::max(longest, run);
    partitions += run > 0 ? 1 : 0;
  }
  // Among many partitions, a few end in a dead letter by chance.
  const bool is_general = 2 * partitions > letters_.offsets.size();
  return (is_general ? total : longest) >= fewest_rejections_in_a_row ? total : 0;
}

// A sink may hold records on purpose, and a commit is due only after that.
bool PipelineProbe::is_stalled(const LagReport& lag) const {
  Duration usual = 2 * plan_.commit_interval;
  for (const SinkPolicy& sink : plan_.delivery.sinks)
    usual = std::max(usual, 2 * plan_.commit_interval + sink.longest_staging + sink.batch_wait);
  return lag.age > usual + std::chrono::minutes{1} && tracker_.time_without_commit() >= usual;
}

std::pair<PipelineHealth::State, std::string> PipelineProbe::judge(const LagReport& lag) const {
  using enum PipelineHealth::State;
  if (const size_t count = rejected_in_a_row(); count > 0) {
    return {rejecting, fmt::format("the last {} records are dead letters; the newest is {}",
                                   format_count(count), letters_.latest_error)};
  }
  if (lag.members == 0) return {stopped, "its group has no member"};
  if (is_stalled(lag)) {
    return {stalled, fmt::format("nothing is being committed, and a record has waited for {}",
                                 format_span(lag.age))};
  }
  if (const auto within = limits_.lag.check(lag); !within) return {behind, within.error()};
  if (letters_.count > limits_.max_pending_letters.value_or(letters_.count)) {
    return {behind,
            fmt::format("{} pending, above --max-dead-letters {}",
                        count_of(letters_.count, "dead letter"), *limits_.max_pending_letters)};
  }
  return {lag.group_state == "Stable" ? running : rebalancing, ""};
}

PipelineHealth PipelineProbe::measure() {
  // The letters are read last, so that each record below a commit has its letter among them.
  auto measured = tracker_.measure();
  if (measured) measured = read_letters();
  if (!measured) return {PipelineHealth::State::unknown, measured.error()};
  LagReport lag = tracker_.report();
  auto [state, problem] = judge(lag);
  return {state, std::move(problem), std::move(lag), letters_.count, letters_.are_more};
}

}  // namespace penstock
