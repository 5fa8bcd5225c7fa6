#include "delivery/delivery.h"

#include "delivery/reload.h"

namespace penstock {
namespace {

// A reload runs records through the steps again, but they are read once.
RecordCounts new_counts(const PartitionState& state, const ProcessedChunk& chunk) {
  const Offset counted_until = state.history().counted_until;
  if (state.accepted() >= counted_until) return chunk.counts;
  if (chunk.end <= counted_until) return {};
  RecordCounts counts = chunk.counts;
  counts.read =
      static_cast<uint64_t>(std::ranges::count_if(chunk.chunk->messages, [&](const Message& each) {
        return each.offset >= counted_until && each.offset < chunk.end;
      }));
  return counts;
}

}  // namespace

Delivery::Delivery(DeliveryPolicy policy, DeliveryObserver& observer, uint64_t seed)
    : policy_(std::move(policy)), observer_(observer), letters_(policy_.retry, observer, seed) {
  for (const SinkPolicy& sink : policy_.sinks) {
    schedulers_.emplace_back(sink, policy_, static_cast<SinkScheduler::Owner&>(*this), observer,
                             ++seed);
  }
}

void Delivery::open(Epoch epoch, Assignment assignment) {
  PartitionState& state =
      *(partitions_[epoch] = std::make_unique<PartitionState>(policy_, std::move(assignment)));
  for (size_t sink = 0; sink < schedulers_.size(); ++sink)
    schedulers_[sink].open(state.cursors()[sink]);
  if (halt_reason_) drain(epoch, Leaving::stop);
}

void Delivery::accept(Epoch epoch, std::unique_ptr<ProcessedChunk> chunk, TimePoint now) {
  const auto found = partitions_.find(epoch);
  if (found == partitions_.end() || !found->second->may_send(found->second->accepted())) return;
  PartitionState& state = *found->second;
  observer_.on_read(new_counts(state, *chunk));
  admission_.add(state, std::move(chunk));
  admit(now);
}

void Delivery::count_rejection(PartitionState& state, const DeadLetter& letter, size_t in_a_row) {
  if (tolerates(in_a_row)) return;
  state.note_delivered(letter.message->offset);
  halt_at(state, letter, in_a_row);
}

// The letters up to the drain offset are still written, or the next run would repeat what lies
// between them.
void Delivery::halt_at(PartitionState& state, const DeadLetter& letter, size_t in_a_row) {
  if (!policy_.dead_letters_enabled) state.give_up_from(letter.message->offset);
  if (halt_reason_) return;
  const std::string where = describe_component(letter.stage, letter.component);
  const std::string record = record_id(*letter.message, letter.part);
  if (policy_.dead_letters_enabled) {
    rejected_at_halt_ = in_a_row;
    halt(fmt::format(
        "{} in a row failed in {}, the last ({}) with {}: {}. The fault is likely in "
        "the pipeline: correct it, or raise dead_letter.stop_after",
        count_of(in_a_row, "record"), where, record, letter.error.type, letter.error.message));
  } else {
    halt(
        fmt::format("record {} failed in {} with {}: {}. Correct the cause, or set "
                    "dead_letter.enabled: true",
                    record, where, letter.error.type, letter.error.message));
  }
}

size_t Delivery::rejected_in_a_row() const {
  size_t most = std::max(rejected_at_halt_, admission_.rejected_in_a_row());
  for (const SinkScheduler& sink : schedulers_) most = std::max(most, sink.rejected_in_a_row());
  return most;
}

void Delivery::dead_letter(PartitionState& state, DeadLetter letter, size_t in_a_row) {
  if (!tolerates(in_a_row)) halt_at(state, letter, in_a_row);
  // With dead letters off it is never sent, and so holds the commit back for good.
  queue_letter(state, std::move(letter));
}

void Delivery::queue_letter(PartitionState& state, DeadLetter letter) {
  if (!policy_.sink_commits_offsets) return letters_.push(state, std::move(letter));
  state.add_sink_letter(std::move(letter));
}

// Some sinks may have got the record before a reload. Replaying one dead letter for all sinks would
// give them a duplicate, so each sink that lacks the record gets a dead letter of its own.
void Delivery::queue_rejection(PartitionState& state, const DeadLetter& letter) {
  if (!state.predates_reload(letter.message->offset) || !letter.lacking_sink().empty())
    return queue_letter(state, letter);
  const auto lacking = state.history().sinks_lacking(letter);
  if (lacking.size() == schedulers_.size()) return queue_letter(state, letter);
  for (const size_t sink : lacking) {
    DeadLetter own = letter;
    own.only_sink = policy_.sinks[sink].name;
    queue_letter(state, std::move(own));
  }
}

void Delivery::halt(std::string reason) {
  if (halt_reason_) return;
  halt_reason_ = std::move(reason);
  for (const auto& [epoch, state] : partitions_) drain(epoch, Leaving::stop);
}

void Delivery::admit(TimePoint now) {
  if (mode_ == Mode::running) admission_.admit(now);
}

Offset Delivery::committable(Epoch epoch) const { return partitions_.at(epoch)->committable(); }

void Delivery::drain(Epoch epoch, Leaving why) {
  partitions_.at(epoch)->drain(why == Leaving::revoke);
  is_any_draining_ = true;
}

std::optional<Offset> Delivery::awaited_end(Epoch epoch) const {
  const PartitionState& state = *partitions_.at(epoch);
  return state.may_send(state.accepted()) ? std::optional{state.drain_offset() + 1} : std::nullopt;
}

void Delivery::end_drain_at(Epoch epoch, Offset offset) {
  partitions_.at(epoch)->stop_waiting_from(offset);
}

bool Delivery::drained(Epoch epoch) {
  PartitionState& state = *partitions_.at(epoch);
  size_t in_flight = state.in_flight();
  const auto stop_waiting = [&](std::optional<Offset> lowest, size_t writing) {
    if (lowest) state.stop_waiting_from(*lowest);
    in_flight -= writing;
  };
  for (size_t sink = 0; sink < schedulers_.size(); ++sink) {
    const SinkScheduler& scheduler = schedulers_[sink];
    const SinkCursor& cursor = state.cursors()[sink];
    const auto lowest = cursor.lowest_lacking();
    // On a stop, a sink that is down is worth waiting for only if that may save a repeat.
    const bool may_save_repeat = cursor.in_flight > 0 || lowest <= state.highest_delivered();
    if (scheduler.has_given_up() ||
        (scheduler.is_down() && (state.is_revoked() || !may_save_repeat))) {
      stop_waiting(lowest, cursor.in_flight);
    }
  }
  if (state.lowest_letter() &&
      (letters_given_up_ || (letters_.health().is_down() && state.is_revoked()))) {
    stop_waiting(state.lowest_letter(), state.letters_in_flight());
  }
  return in_flight == 0 && state.committable() > state.drain_offset();
}

bool Delivery::will_repeat(Epoch epoch) const { return partitions_.at(epoch)->will_repeat(); }

void Delivery::set_mode(Mode mode) {
  mode_ = mode;
  for (SinkScheduler& scheduler : schedulers_) scheduler.flush_all(mode != Mode::running);
}

bool Delivery::is_at_rest(TimePoint now) {
  tick(now);
  for (size_t sink = 0; sink < schedulers_.size(); ++sink) {
    if (schedulers_[sink].is_writing() || due(sink)) return false;
  }
  // A new claim must wait until the group has said who owns a fenced partition.
  return !letters_.is_writing() && !letters_due() &&
         std::ranges::none_of(partitions_,
                              [this](const auto& each) { return is_fenced(each.first); });
}

Result<Assignment> Delivery::carry_over(Epoch epoch, const DeliveryPolicy& next) const {
  return penstock::carry_over(*partitions_.at(epoch), policy_, next);
}

void Delivery::release(std::span<const Epoch> epochs, TimePoint now) {
  std::vector<std::vector<SinkCursor*>> cursors(schedulers_.size());
  for (const Epoch epoch : epochs) {
    PartitionState& state = *retired_.emplace_back(std::move(partitions_.extract(epoch).mapped()));
    state.release();
    for (size_t sink = 0; sink < schedulers_.size(); ++sink)
      cursors[sink].push_back(&state.cursors()[sink]);
  }
  for (size_t sink = 0; sink < schedulers_.size(); ++sink) schedulers_[sink].purge(cursors[sink]);
  letters_.purge();
  admission_.forget_released();
  is_any_draining_ = std::ranges::any_of(partitions_, [](const auto& each) {
    return each.second->phase() != PartitionState::Phase::running;
  });
  tick(now);
}

std::optional<TimePoint> Delivery::due(size_t sink) const {
  return holds_back(schedulers_[sink].health()) ? std::nullopt
                                                : schedulers_[sink].due(is_hurried());
}

std::unique_ptr<Job> Delivery::take(size_t sink, TimePoint now) {
  return holds_back(schedulers_[sink].health()) ? nullptr
                                                : schedulers_[sink].take(now, is_hurried());
}

void Delivery::settle(size_t sink, std::unique_ptr<Job> job, const WriteResult& result,
                      TimePoint now) {
  schedulers_[sink].settle(std::move(job), result, now);
  admit(now);
}

std::optional<TimePoint> Delivery::letters_due() const {
  return letters_given_up_ || holds_back(letters_.health()) ? std::nullopt : letters_.due();
}

std::unique_ptr<DeadLetterBatch> Delivery::take_letters(TimePoint now) {
  return letters_due() ? letters_.take(now) : nullptr;
}

void Delivery::settle_letters(std::unique_ptr<DeadLetterBatch> letter_batch,
                              std::span<const SinkResult<>> results, TimePoint now) {
  letters_.settle(*letter_batch, results, now);
  for (SinkScheduler& scheduler : schedulers_) scheduler.wake_jobs_behind_letters();
  admit(now);
}

void Delivery::tick(TimePoint now) {
  for (SinkScheduler& scheduler : schedulers_) scheduler.tick(now);
  if (letters_.health().is_overdue(now)) {
    letters_given_up_ = true;
    halt(fmt::format("the dead-letter topic has been unavailable for {}: {}",
                     format_duration(policy_.retry.outage),
                     letters_.health().last_failure().message));
  }
  for (const auto& [epoch, state] : partitions_) state->forget_committed_history();
  std::erase_if(retired_, [](const auto& state) { return !state->is_referenced(); });
  admit(now);
}

}  // namespace penstock
