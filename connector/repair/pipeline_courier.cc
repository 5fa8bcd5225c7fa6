#include <algorithm>
#include <mutex>

#include "base/wakeup.h"
#include "repair/couriers.h"
#include "runtime/dead_letter_topic.h"
#include "runtime/engine.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

class PipelineCourier final : public Courier, private Reporter {
 public:
  PipelineCourier(std::shared_ptr<const Plan> plan, ReplayRun run,
                  std::unique_ptr<DeadLetterWriter> letters, const std::atomic<bool>& stops)
      : plan_(std::move(plan)),
        run_(std::move(run)),
        stops_(stops),
        engine_(plan_, surroundings(), std::move(letters), *this, memory_,
                {.on_progress = [this] { wakeup_.signal(); },
                 .on_failure = std::bind_front(&PipelineCourier::halt, this),
                 .screen = std::bind_front(&PipelineCourier::screen, this)}) {
    engine_.lanes().start();
  }

  Result<> deliver(Round& round) override {
    if (auto known = read_gaps(*plan_, round); !known) return known;
    begin(round);
    std::optional<Deadline> stop_by;
    for (TimePoint now = Clock::now(); now < stop_by.value_or(TimePoint::max());
         now = Clock::now()) {
      if (auto reason = engine_.tick(now, stop_by.has_value())) halt(std::move(*reason));
      if (stops_) halt("interrupted");
      if (!stop_by && has_halted_) stop_by = now + plan_->shutdown_limit;
      if (is_over(round, stop_by.has_value())) break;
      engine_.workers().notice_freed_memory();
      wakeup_.wait_until(now + 10ms);
    }
    return end(round);
  }

  [[nodiscard]] bool writes_receipts() const override {
    return plan_->delivery.sink_commits_offsets;
  }

 private:
  Surroundings surroundings() {
    Surroundings around = plan_->surroundings();
    around.receipts = std::bind_front(&PipelineCourier::receipts_for, this);
    return around;
  }

  void begin(Round& round) {
    {
      const std::scoped_lock lock{mutex_};
      round_ = &round;
    }
    for (auto& [partition, tasks] : round) {
      const Epoch epoch = epochs_[partition] = Epoch{++last_epoch_};
      const Assignment assignment{partition, tasks.begin()->first};
      const Offset end = tasks.rbegin()->first + 1;
      engine_.lanes().with_delivery([&](Delivery& delivery) {
        delivery.open(epoch, assignment);
        delivery.flush_at(epoch, end);
      });
      for (auto& [offset, task] : tasks) {
        task.chunk->charge = {memory_, task.chunk->bytes()};
        engine_.workers().submit(epoch, task.chunk);
      }
    }
  }

  bool is_over(const Round& round, bool is_stopping) {
    return engine_.lanes().with_delivery([&](Delivery& delivery) {
      bool is_all_over = true;
      for (const auto& [partition, epoch] : epochs_) {
        if (is_stopping) delivery.drain(epoch, Delivery::Leaving::stop);
        is_all_over &= is_stopping
                           ? delivery.drained(epoch)
                           : delivery.committable(epoch) > round.at(partition).rbegin()->first;
      }
      return is_all_over;
    });
  }

  Result<> end(Round& round) {
    for (const auto& [partition, epoch] : std::exchange(epochs_, {})) {
      engine_.workers().cancel(epoch);
      const Offset finished = engine_.lanes().with_delivery([&](Delivery& delivery) {
        const Offset lowest = delivery.committable(epoch);
        delivery.release(std::array{epoch}, Clock::now());
        return lowest;
      });
      for (auto& [offset, task] : round.at(partition)) task.is_done = offset < finished;
    }
    const std::scoped_lock lock{mutex_};
    round_ = nullptr;
    if (has_halted_) return std::unexpected(halt_reason_);
    return {};
  }

  // The rest is called from the engine's threads too.

  void halt(std::string reason) {
    const std::scoped_lock lock{mutex_};
    if (!has_halted_) halt_reason_ = std::move(reason);
    has_halted_ = true;
  }

  // Requires the lock. Null once the message's round is over.
  [[nodiscard]] Task* task_of(const Message& message) const {
    return round_ == nullptr ? nullptr : &round_->at(*message.partition).at(message.offset);
  }

  void screen(Parcel& parcel) {
    const std::scoped_lock lock{mutex_};
    if (Task* task = task_of(parcel.chunk->messages.front())) task->screen(parcel, *plan_);
  }

  void note_failure(const DeadLetter& letter) {
    const std::scoped_lock lock{mutex_};
    if (Task* task = task_of(*letter.message)) task->note_failure(letter);
  }

  void on_dead_letter(const DeadLetter& letter) override {
    Reporter::on_dead_letter(letter);
    note_failure(letter);
  }

  std::vector<Receipt> receipts_for(const Shipment& shipment) {
    for (const DeadLetter* letter : shipment.letters) note_failure(*letter);
    const std::scoped_lock lock{mutex_};
    if (round_ == nullptr) throw std::runtime_error{"the replay has stopped"};
    std::vector<Receipt> receipts;
    for (const Advance& advance : shipment.advances) {
      const auto& tasks = round_->at(advance.partition);
      for (auto at = tasks.lower_bound(advance.stored.next);
           at != tasks.end() && at->first < advance.to; ++at)
        at->second.add_receipts(run_, receipts);
    }
    return receipts;
  }

  std::shared_ptr<const Plan> plan_;
  ReplayRun run_;
  const std::atomic<bool>& stops_;
  std::map<Partition, Epoch> epochs_;
  uint64_t last_epoch_ = 0;
  Wakeup wakeup_;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  std::atomic<bool> has_halted_ = false;
  // Guards the next two, and the round's errands.
  std::mutex mutex_;
  Round* round_ = nullptr;
  std::string halt_reason_;
  Engine engine_;
};

}  // namespace

void adapt_to_replay(Plan& plan) {
  for (size_t i = 0; i < plan.sinks.size(); ++i) {
    Sink& sink = plan.sinks[i].sink;
    SinkPolicy& policy = plan.delivery.sinks[i];
    policy.batch_wait = Duration{0};
    policy.retry.dead_letter_after_outage = false;
    if (!sink.upkeep.make_replay_writer) continue;
    sink.make_writer = sink.upkeep.make_replay_writer;
    sink.make_checkpoint_writer = nullptr;
    policy.has_checkpoints = false;
  }
}

Result<> fence_earlier_replays(const Plan& plan) {
  if (!plan.delivery.sink_commits_offsets) return {};
  Surroundings around = plan.surroundings();
  around.receipts = [](const Shipment&) { return std::vector<Receipt>{}; };
  const auto ready = plan.sinks.front().sink.make_checkpoint_writer(around)->prepare(
      Clock::now() + plan.delivery.sinks.front().timeout);
  if (!ready) return std::unexpected(ready.error().message);
  return {};
}

Result<std::unique_ptr<Courier>> make_pipeline_courier(std::shared_ptr<const Plan> plan,
                                                       ReplayRun run,
                                                       const std::atomic<bool>& stops) {
  auto letters = open_dead_letter_topic(*plan);
  if (!letters) return std::unexpected(letters.error());
  return std::make_unique<PipelineCourier>(std::move(plan), std::move(run), std::move(*letters),
                                           stops);
}

}  // namespace penstock
