#include "repair/discard.h"

#include "base/digest.h"
#include "base/machine.h"
#include "repair/replay_history_writer.h"
#include "repair/replay_targets.h"

namespace penstock {
namespace {

class Discard {
 public:
  Discard(const Plan& plan, kafka::TopicReader& reader, const DiscardRequest& request,
          const std::atomic<bool>& stops)
      : plan_(plan),
        reader_(reader),
        request_(request),
        stops_(stops),
        run_{.id = random_hex(8),
             .group = plan.source.group,
             .by = user_at_host(),
             .filters = request.filter.str(),
             .reason = request.reason},
        history_(plan, reader),
        writer_(plan, run_) {}

  DiscardOutcome run() && {
    const Result<> done = close_all();
    const Result<> finished = writer_.finish(done ? "done" : done.error());
    outcome_.result = done ? finished : done;
    return std::move(outcome_);
  }

 private:
  Result<> close_all() {
    if (const auto events = history_.catch_up(); !events) return std::unexpected(events.error());
    if (request_.executes && !reader_.partitions(plan_.dead_letter_topic.name).empty()) {
      auto started =
          writer_.start(history_, reader_, [this] { return fence_earlier_replays(plan_); });
      if (!started) return started;
    }
    const auto letters = DeadLetterReader::open(plan_, reader_);
    auto foreign = letters ? letters->read(request_.filter, std::bind_front(&Discard::close, this))
                           : std::unexpected(letters.error());
    if (!foreign) return std::unexpected(foreign.error());
    outcome_.foreign = std::move(*foreign);
    return flush();
  }

  Result<> close(const StoredLetter& letter) {
    constexpr size_t largest_batch = 1000;
    if (stops_) return fail("interrupted");
    if (history_.replayed().covers(letter)) return {};
    const auto entry = history_.replayed().find_or_add(letter.id, letter.timestamp);
    if (!entry) return std::unexpected(entry.error());
    (*entry)->cover(letter.replays, letter.failed_at);
    // A repeat of a letter may be newer, and then needs an event of its own.
    if (!(*entry)->is_due) outcome_.planned.add(letter, true);
    (*entry)->is_due = true;
    if (!request_.executes) return {};
    const ReplayItem item{.id = std::string{letter.id},
                          .replays = letter.replays,
                          .failed_at = letter.failed_at,
                          .result = "discarded"};
    events_.push_back(replayed_event(run_, item, letter.timestamp));
    return events_.size() < largest_batch ? Result<>{} : flush();
  }

  Result<> flush() {
    if (events_.empty()) return {};
    auto written = writer_.check_turn();
    if (written) written = writer_.write(std::exchange(events_, {}));
    if (written) outcome_.discarded = outcome_.planned.total().letters;
    return written;
  }

  const Plan& plan_;
  kafka::TopicReader& reader_;
  const DiscardRequest& request_;
  const std::atomic<bool>& stops_;
  ReplayRun run_;
  ReplayHistory history_;
  ReplayHistoryWriter writer_;
  std::vector<ReplayEvent> events_;
  DiscardOutcome outcome_;
};

}  // namespace

DiscardOutcome discard_letters(const Plan& plan, kafka::TopicReader& reader,
                               const DiscardRequest& request, const std::atomic<bool>& stops) {
  return Discard{plan, reader, request, stops}.run();
}

}  // namespace penstock
