#include <algorithm>
#include <mutex>

#include "base/wakeup.h"
#include "repair/replay_targets.h"
#include "runtime/dead_letter_topic.h"
#include "runtime/engine.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

class PipelineTarget final : public ReplayTarget, private Reporter {
 public:
  PipelineTarget(std::shared_ptr<const Plan> plan, ReplayRun run,
                 std::unique_ptr<DeadLetterWriter> letters, const std::atomic<bool>& stops)
      : Reporter(plan->log),
        plan_(std::move(plan)),
        run_(std::move(run)),
        stops_(stops),
        engine_(plan_, sink_context(), std::move(letters), *this, memory_,
                {.on_progress = [this] { wakeup_.signal(); },
                 .on_failure = std::bind_front(&PipelineTarget::halt, this),
                 .filter_items = std::bind_front(&PipelineTarget::filter_items, this)}) {
    engine_.start();
  }

  Result<> deliver(ReplayRound& round) override {
    if (auto known = read_gaps(*plan_, round); !known) return known;
    begin(round);
    std::optional<Deadline> stop_by;
    for (TimePoint now = Clock::now(); now < stop_by.value_or(TimePoint::max());
         now = Clock::now()) {
      if (auto reason = engine_.tick(now, stop_by.has_value())) halt(std::move(*reason));
      if (stops_) halt("interrupted");
      if (!stop_by && has_halted_) stop_by = now + plan_->shutdown_limit;
      if (is_over(round, stop_by.has_value())) break;
      engine_.notice_freed_memory();
      wakeup_.wait_until(now + 10ms);
    }
    return end(round);
  }

  [[nodiscard]] bool writes_events() const override { return plan_->delivery.sink_commits_offsets; }

 private:
  SinkContext sink_context() {
    SinkContext context = plan_->sink_context();
    context.replay_events = std::bind_front(&PipelineTarget::events_for, this);
    return context;
  }

  void begin(ReplayRound& round) {
    {
      const std::scoped_lock lock{mutex_};
      round_ = &round;
    }
    for (auto& [partition, records] : round) {
      const Epoch epoch = epochs_[partition] = Epoch{++last_epoch_};
      const Assignment assignment{partition, records.begin()->first};
      const Offset end = records.rbegin()->first + 1;
      engine_.open(epoch, assignment);
      engine_.flush_at(epoch, end);
      for (auto& [offset, record] : records) {
        record.chunk->charge = {memory_, record.chunk->bytes()};
        engine_.submit(epoch, record.chunk);
      }
    }
  }

  bool is_over(const ReplayRound& round, bool is_stopping) {
    bool is_all_over = true;
    for (const auto& [partition, epoch] : epochs_) {
      if (is_stopping) engine_.drain(epoch, Delivery::Leaving::stop);
      is_all_over &= is_stopping ? engine_.all_drained({&epoch, 1})
                                 : engine_.committable({&epoch, 1}).front() >
                                       round.at(partition).rbegin()->first;
    }
    return is_all_over;
  }

  Result<> end(ReplayRound& round) {
    for (const auto& [partition, epoch] : std::exchange(epochs_, {})) {
      const Offset finished = engine_.release({&epoch, 1}).front();
      for (auto& [offset, record] : round.at(partition)) record.is_done = offset < finished;
    }
    const std::scoped_lock lock{mutex_};
    round_ = nullptr;
    if (has_halted_) return std::unexpected(halt_reason_);
    return {};
  }

  // The engine's threads also call the methods below.

  void halt(std::string reason) {
    const std::scoped_lock lock{mutex_};
    if (!has_halted_) halt_reason_ = std::move(reason);
    has_halted_ = true;
  }

  // Requires the lock. Null once the message's round is over.
  [[nodiscard]] ReplayRecord* replay_record_of(const Message& message) const {
    return round_ == nullptr ? nullptr : &round_->at(*message.partition).at(message.offset);
  }

  void filter_items(ProcessedChunk& processed) {
    const std::scoped_lock lock{mutex_};
    if (ReplayRecord* record = replay_record_of(processed.chunk->messages.front()))
      record->filter_items(processed, *plan_);
  }

  void note_failure(const DeadLetter& letter) {
    const std::scoped_lock lock{mutex_};
    if (ReplayRecord* record = replay_record_of(*letter.message)) record->note_failure(letter);
  }

  void on_dead_letter(const DeadLetter& letter) override {
    Reporter::on_dead_letter(letter);
    note_failure(letter);
  }

  std::vector<ReplayEvent> events_for(const CheckpointBatch& checkpoint_batch) {
    for (const DeadLetter* letter : checkpoint_batch.letters) note_failure(*letter);
    const std::scoped_lock lock{mutex_};
    if (round_ == nullptr) throw std::runtime_error{"the replay has stopped"};
    std::vector<ReplayEvent> events;
    for (const CheckpointUpdate& update : checkpoint_batch.updates) {
      const auto& records = round_->at(update.partition);
      for (auto at = records.lower_bound(update.stored.next);
           at != records.end() && at->first < update.to; ++at)
        at->second.add_events(run_, events);
    }
    return events;
  }

  std::shared_ptr<const Plan> plan_;
  ReplayRun run_;
  const std::atomic<bool>& stops_;
  std::map<Partition, Epoch> epochs_;
  uint64_t last_epoch_ = 0;
  Wakeup wakeup_;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  std::atomic<bool> has_halted_ = false;
  // Guards the next two, and the round's replay items.
  std::mutex mutex_;
  ReplayRound* round_ = nullptr;
  std::string halt_reason_;
  Engine engine_;
};

}  // namespace

void adapt_to_replay(Plan& plan) {
  plan.is_replay = true;
  for (size_t i = 0; i < plan.sinks.size(); ++i) {
    SinkPolicy& policy = plan.delivery.sinks[i];
    policy.batch_wait = Duration{0};
    policy.retry.dead_letter_after_outage = false;
    // In a replay only a transactional sink has checkpoints. The other sinks give a plain `Writer`.
    policy.has_checkpoints = plan.sinks[i].sink->commit_mode() == CommitMode::transactional;
  }
}

Result<> fence_earlier_replays(const Plan& plan) {
  if (!plan.delivery.sink_commits_offsets) return {};
  const SinkContext context = plan.sink_context();
  const SinkPlan& sink = plan.sinks.front();
  const auto ready =
      LaneWriter{std::move(sink.sink->open(context, 1).front()), context}.prepare(sink.deadline());
  if (!ready) return std::unexpected(ready.error().message);
  return {};
}

Result<std::unique_ptr<ReplayTarget>> make_pipeline_target(std::shared_ptr<const Plan> plan,
                                                           ReplayRun run,
                                                           const std::atomic<bool>& stops) {
  auto letters = open_dead_letter_topic(*plan);
  if (!letters) return std::unexpected(letters.error());
  return std::make_unique<PipelineTarget>(std::move(plan), std::move(run), std::move(*letters),
                                          stops);
}

}  // namespace penstock
