#include <algorithm>
#include <mutex>

#include "repair/replay_targets.h"
#include "repair/round_runner.h"
#include "runtime/dead_letter_topic.h"

namespace penstock {
namespace {

class PipelineTarget final : public ReplayTarget, private Reporter {
 public:
  PipelineTarget(std::shared_ptr<const Plan> plan, ReplayRun run,
                 std::unique_ptr<DeadLetterWriter> letters, const std::atomic<bool>& stops)
      : Reporter(plan->log),
        plan_(std::move(plan)),
        run_(std::move(run)),
        runner_(plan_, sink_context(), std::move(letters), *this, stops,
                std::bind_front(&PipelineTarget::filter_items, this)) {}

  Result<> deliver(ReplayRound& round) override {
    if (auto known = read_gaps(*plan_, round); !known) return known;
    std::map<Partition, RoundRunner::Range> ranges;
    for (const auto& [partition, records] : round) {
      auto& range = ranges[partition] = {records.begin()->first, records.rbegin()->first + 1};
      for (const auto& [offset, record] : records) range.chunks.push_back(record.chunk);
    }
    set_round(&round);
    const Offsets finished = runner_.deliver(ranges);
    set_round(nullptr);
    for (auto& [partition, records] : round) {
      for (auto& [offset, record] : records) record.is_done = offset < finished.at(partition);
    }
    return runner_.status();
  }

  [[nodiscard]] bool writes_events() const override { return plan_->delivery.sink_commits_offsets; }

 private:
  SinkContext sink_context() {
    SinkContext context = plan_->sink_context();
    context.replay_events = std::bind_front(&PipelineTarget::events_for, this);
    return context;
  }

  void set_round(ReplayRound* round) {
    const std::scoped_lock lock{mutex_};
    round_ = round;
  }

  // The engine's threads also call the methods below.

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
  // Guards the round and its replay items.
  std::mutex mutex_;
  ReplayRound* round_ = nullptr;
  RoundRunner runner_;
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
  SinkContext context = plan.sink_context();
  // Otherwise the writer would take a member's identity, and fence that member.
  context.is_replay = true;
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
