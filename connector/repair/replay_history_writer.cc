#include "repair/replay_history_writer.h"

#include <algorithm>

#include "base/log.h"
#include "base/units.h"
#include "base/wakeup.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

constexpr Duration heartbeat = 2s;
// Shorter than `takeover`, so that a silent run stops before another run takes over.
constexpr Duration longest_silence = 8s;
constexpr Duration takeover = 10s;
constexpr Duration patience = 30s;

std::unexpected<std::string> is_taken(const ReplayRun& other) {
  return fail("{} has been replaying this pipeline's dead letters since {}; wait for that to end",
              other.by, other.started_at);
}

Result<> await_silence(ReplayHistory& history, const Logger& log) {
  const auto is_open = [](const ReplayRun& run) { return run.outcome.empty(); };
  const auto had_turn = [](const ReplayRun& run) { return run.outcome != "refused"; };
  const auto& runs = history.runs();
  const auto last = std::ranges::find_if(runs.rbegin(), runs.rend(), had_turn);
  if (last == runs.rend() || !is_open(*last)) return {};
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): catching up moves the runs.
  const ReplayRun other = *last;
  log.info(
      "the replay that {} began at {} has not finished; waiting {} for a sign that it still runs",
      other.by, other.started_at, format_duration(takeover));
  for (const Deadline deadline = Clock::now() + takeover; Clock::now() < deadline;) {
    std::this_thread::sleep_for(250ms);
    const auto events = history.catch_up();
    if (!events) return std::unexpected(events.error());
    if (*events > 0) return is_taken(other);
  }
  return {};
}

}  // namespace

ReplayHistoryWriter::ReplayHistoryWriter(const Plan& plan, ReplayRun run)
    : topic_(kafka::history_topic_of(plan.dead_letter_topic.name)),
      may_create_(plan.dead_letter_topic.create),
      run_(std::move(run)),
      log_(plan.log),
      producer_(plan.source.connection, plan.log) {}

Result<> ReplayHistoryWriter::create_topic(kafka::TopicReader& reader) {
  if (!reader.partitions(topic_).empty()) return {};
  const auto created =
      may_create_ ? reader.admin().create_topic(
                        {topic_, 1, {{"retention.ms", "-1"}, {"cleanup.policy", "delete"}}})
                  : fail("dead_letter.create is false");
  if (!created) {
    return fail(R"(cannot create topic "{}", which records the replays: {}. Create it with one )"
                "partition and retention.ms=-1",
                topic_, created.error());
  }
  for (const Deadline deadline = Clock::now() + patience; Clock::now() < deadline;) {
    if (reader.refresh() && !reader.partitions(topic_).empty() && reader.ends({{topic_}}))
      return {};
    std::this_thread::sleep_for(50ms);
  }
  return fail(R"(topic "{}" was created, but the brokers do not show it; try again)", topic_);
}

Result<> ReplayHistoryWriter::start(ReplayHistory& history, kafka::TopicReader& reader,
                                    const std::function<Result<>()>& fence) {
  auto done = create_topic(reader);
  if (done) done = await_silence(history, log_);
  if (done) done = fence();
  if (done) done = write(std::array{started_event(run_)});
  if (!done) return done;
  written_at_ = Clock::now();
  heartbeat_ = std::jthread{[this](const std::stop_token& stop) { beat(stop); }};
  return await_own_start(history, history.runs().empty() ? "" : history.runs().back().id);
}

// If two runs start together, the run whose `started` event is first in the log goes on.
Result<> ReplayHistoryWriter::await_own_start(ReplayHistory& history, const std::string& last_run) {
  for (const Deadline deadline = Clock::now() + patience; Clock::now() < deadline;) {
    if (const auto events = history.catch_up(); !events) return std::unexpected(events.error());
    const auto& runs = history.runs();
    const auto own = std::ranges::find(runs, run_.id, &ReplayRun::id);
    if (own == runs.begin() && own != runs.end()) return {};
    if (own != runs.end()) {
      if (own[-1].id == last_run) return {};
      std::ignore = finish("refused");
      return is_taken(own[-1]);
    }
    std::this_thread::sleep_for(50ms);
  }
  return fail(R"(an open transaction hides the end of topic "{}"; try again once it has timed out)",
              topic_);
}

Result<> ReplayHistoryWriter::write(std::span<const ReplayEvent> events) {
  std::vector<kafka::OutgoingRecord> records;
  records.reserve(events.size());
  for (const auto& [key, value] : events) records.push_back({topic_, key, value, {}, 0});
  const std::scoped_lock lock{mutex_};
  for (const auto& sent : producer_.send(records, Clock::now() + patience)) {
    if (!sent) return fail(R"(cannot write to topic "{}": {})", topic_, sent.error().message);
  }
  return {};
}

void ReplayHistoryWriter::beat(const std::stop_token& stop) {
  while (sleep_until(Clock::now() + heartbeat, stop)) {
    if (!write(std::array{alive_event(run_)})) continue;
    if (!check_turn()) has_lapsed_ = true;
    written_at_ = Clock::now();
  }
}

Result<> ReplayHistoryWriter::check_turn() const {
  if (!has_lapsed_ && Clock::now() - written_at_.load() < longest_silence) return {};
  return fail(R"(this replay could not write to topic "{}" for {}, so another may have begun)",
              topic_, format_duration(longest_silence));
}

Result<> ReplayHistoryWriter::finish(std::string outcome) {
  if (!heartbeat_.joinable()) return {};
  heartbeat_ = {};
  run_.outcome = log_.secrets().redact(std::move(outcome));
  return write(std::array{finished_event(run_)});
}

}  // namespace penstock
