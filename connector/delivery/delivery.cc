#include "delivery/delivery.h"

#include "delivery/reload.h"
#include "delivery/rerun.h"

namespace penstock {
namespace {

// A reload runs records through the steps again, but they are read once.
RecordCounts new_counts(const PartitionState& state, const ProcessedChunk& processed_chunk) {
  const Offset counted_until = state.history.counted_until;
  if (state.accepted_end >= counted_until) return processed_chunk.counts;
  if (processed_chunk.end <= counted_until) return {};
  RecordCounts counts = processed_chunk.counts;
  counts.read = static_cast<uint64_t>(
      std::ranges::count_if(processed_chunk.chunk->messages, [&](const Message& each) {
        return each.offset >= counted_until && each.offset < processed_chunk.end;
      }));
  return counts;
}

}  // namespace

Delivery::Delivery(DeliveryPolicy policy, DeliveryObserver& observer, uint64_t seed)
    : policy_(std::move(policy)), observer_(observer), letters_(policy_.retry, observer, seed) {
  for (const SinkPolicy& sink : policy_.sinks) {
    schedulers_.emplace_back(sink, policy_, static_cast<Owner&>(*this), observer, ++seed);
  }
}

void Delivery::open(Epoch epoch, Assignment assignment) {
  PartitionState& state =
      *(partitions_[epoch] = std::make_unique<PartitionState>(policy_, std::move(assignment)));
  for (size_t sink = 0; sink < schedulers_.size(); ++sink)
    schedulers_[sink].open(state.cursors[sink]);
  if (halt_reason_) drain(epoch, Leaving::stop);
}

void Delivery::accept(Epoch epoch, std::unique_ptr<ProcessedChunk> processed_chunk, TimePoint now) {
  const auto found = partitions_.find(epoch);
  if (found == partitions_.end() || !found->second->may_send(found->second->accepted_end)) return;
  PartitionState& state = *found->second;
  observer_.on_read(new_counts(state, *processed_chunk));
  if (state.accepted_end < state.history_end)
    leave_out_what_is_durable(state.history, *processed_chunk);
  state.accepted_end = processed_chunk->end;
  rejected_in_a_row_.resize(
      std::max(rejected_in_a_row_.size(), processed_chunk->ends_with_pass.size()));
  PartitionState::AcceptedChunk& accepted = state.processed_chunks.emplace_back(
      PartitionState::AcceptedChunk{.processed_chunk = std::move(processed_chunk)});
  accepted.entries.reserve(accepted.processed_chunk->items.size());
  if (!std::exchange(state.is_waiting, true)) waiting_.push_back(&state);
  admit(now);
}

// Counted on admission, since a halt finishes all before it, and that must fit into a stop.
void Delivery::count_rejection(PartitionState& state, const Rejection& rejection) {
  size_t& in_a_row = rejected_in_a_row_.at(rejection.component_index);
  in_a_row = rejection.follows_pass ? 1 : in_a_row + 1;
  if (tolerates(in_a_row)) return;
  state.highest_delivered = std::max(state.highest_delivered, rejection.letter.message->offset);
  halt_at(state, rejection.letter, in_a_row);
}

// The letters up to the drain offset are still written, or the next run would repeat what lies
// between them.
void Delivery::halt_at(PartitionState& state, const DeadLetter& letter, size_t in_a_row) {
  if (!policy_.dead_letters_enabled) state.give_up_from(letter.message->offset);
  if (halt_reason_) return;
  const std::string where = describe_component(letter.stage, letter.component);
  const std::string record = record_id(*letter.message, letter.part);
  if (policy_.dead_letters_enabled) {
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

void Delivery::dead_letter(PartitionState& state, DeadLetter letter, size_t in_a_row) {
  if (!tolerates(in_a_row)) halt_at(state, letter, in_a_row);
  // With dead letters off it is never sent, and so holds the commit back for good.
  queue_letter(state, std::move(letter));
}

void Delivery::queue_letter(PartitionState& state, DeadLetter letter) {
  if (!policy_.sink_commits_offsets) return letters_.push(state, std::move(letter));
  state.letter_offsets.insert(letter.message->offset);
  state.enclosed_letters.push_back(std::move(letter));
}

// A replay of one letter for all sinks would repeat the record in those that got it before a
// reload.
void Delivery::queue_rejection(PartitionState& state, const DeadLetter& letter) {
  if (letter.message->offset >= state.history_end || !letter.lacking_sink().empty())
    return queue_letter(state, letter);
  const auto lacking = state.history.sinks_lacking(letter);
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
  if (mode_ != Mode::running) return;
  auto next = waiting_.begin();
  for (size_t turns = waiting_.size(); turns > 0; --turns) {
    const auto at = next++;
    PartitionState& state = **at;
    if (!admit(state, now)) continue;
    state.trim();
    state.is_waiting = state.admitted_chunks < state.processed_chunks.size();
    if (state.is_waiting) {
      waiting_.splice(waiting_.end(), waiting_, at);
    } else {
      waiting_.erase(at);
    }
  }
}

bool Delivery::admit(PartitionState& state, TimePoint now) {
  const auto is_unclaimed = [](const SinkCursor& cursor) {
    return cursor.checkpoint && !cursor.checkpoint->is_claimed();
  };
  if (std::ranges::any_of(state.cursors, is_unclaimed)) return false;
  bool has_moved = false;
  while (state.admitted_chunks < state.processed_chunks.size()) {
    PartitionState::AcceptedChunk& accepted = state.processed_chunks[state.admitted_chunks];
    for (Offset next = accepted.next_offset(); next < accepted.processed_chunk->end;
         next = accepted.next_offset()) {
      if (!state.may_send(next) || !admit_record(state, accepted, next, now)) return has_moved;
      has_moved = true;
    }
    for (size_t component_index = 0;
         component_index < accepted.processed_chunk->ends_with_pass.size(); ++component_index) {
      if (accepted.processed_chunk->ends_with_pass[component_index] != 0)
        rejected_in_a_row_[component_index] = 0;
    }
    state.admitted_end = accepted.processed_chunk->end;
    if (accepted.processed_chunk->log_fingerprint.offset >= 0)
      state.log_fingerprint = accepted.processed_chunk->log_fingerprint;
    ++state.admitted_chunks;
    has_moved = true;
  }
  return has_moved;
}

// A record goes to all its sinks or to none, so no sink can run further ahead than the slowest
// has room for.
bool Delivery::admit_record(PartitionState& state, PartitionState::AcceptedChunk& accepted,
                            Offset offset, TimePoint now) {
  if (!letters_.has_room()) return false;
  const auto has_it = [offset](const SinkCursor& cursor) {
    return cursor.checkpoint && offset < cursor.checkpoint->stored.next;
  };
  const auto& items = accepted.processed_chunk->items;
  size_t end = accepted.entries.size();
  for (; end < items.size() && items[end].message->offset == offset; ++end) {
    const Item& item = items[end];
    if (!schedulers_[item.sink].has_room(state.cursors[item.sink], item, waiting_.size()))
      return false;
  }
  const auto& rejections = accepted.processed_chunk->rejections;
  for (size_t i = accepted.admitted_rejections;
       i < rejections.size() && rejections[i].letter.message->offset == offset; ++i)
    count_rejection(state, rejections[i]);
  if (!state.may_send(offset)) return false;
  while (accepted.entries.size() < end) {
    const Item& item = items[accepted.entries.size()];
    QueuedItem& entry = accepted.entries.emplace_back(QueuedItem{.item = &item, .offset = offset});
    SinkCursor& cursor = state.cursors[item.sink];
    entry.is_written = has_it(cursor);
    if (!entry.is_written) schedulers_[item.sink].push(cursor, entry, now);
  }
  for (size_t& i = accepted.admitted_rejections;
       i < rejections.size() && rejections[i].letter.message->offset == offset; ++i) {
    // No checkpoint has passed it before its letter was durable.
    if (!std::ranges::all_of(state.cursors, has_it)) queue_rejection(state, rejections[i].letter);
  }
  return true;
}

Offset Delivery::committable(Epoch epoch) const { return partitions_.at(epoch)->committable(); }

void Delivery::drain(Epoch epoch, Leaving why) {
  PartitionState& state = *partitions_.at(epoch);
  state.is_draining = is_any_draining_ = true;
  state.is_revoked |= why == Leaving::revoke;
}

std::optional<Offset> Delivery::awaited_end(Epoch epoch) const {
  const PartitionState& state = *partitions_.at(epoch);
  return state.may_send(state.accepted_end) ? std::optional{state.drain_offset() + 1}
                                            : std::nullopt;
}

void Delivery::end_drain_at(Epoch epoch, Offset offset) {
  PartitionState& state = *partitions_.at(epoch);
  state.give_up_from(offset);
  state.has_stopped_waiting = true;
}

bool Delivery::drained(Epoch epoch) {
  PartitionState& state = *partitions_.at(epoch);
  size_t in_flight = state.in_flight;
  const auto stop_waiting = [&](std::optional<Offset> lowest, size_t writing) {
    if (lowest) state.give_up_from(*lowest);
    state.has_stopped_waiting |= lowest.has_value();
    in_flight -= writing;
  };
  for (size_t sink = 0; sink < schedulers_.size(); ++sink) {
    const SinkScheduler& scheduler = schedulers_[sink];
    const SinkCursor& cursor = state.cursors[sink];
    const auto lowest = cursor.lowest_lacking();
    // On a stop, a sink that is down is worth waiting for only if that may save a repeat.
    const bool may_save_repeat = cursor.in_flight > 0 || lowest <= state.highest_delivered;
    if (scheduler.has_given_up() ||
        (scheduler.is_down() && (state.is_revoked || !may_save_repeat))) {
      stop_waiting(lowest, cursor.in_flight);
    }
  }
  if (!state.letter_offsets.empty() &&
      (letters_given_up_ || (letters_.health().is_down() && state.is_revoked))) {
    stop_waiting(*state.letter_offsets.begin(), state.letters_in_flight);
  }
  return in_flight == 0 && state.committable() > state.drain_offset();
}

bool Delivery::will_repeat(Epoch epoch) const {
  const PartitionState& state = *partitions_.at(epoch);
  return state.has_stopped_waiting &&
         (state.in_flight > 0 || state.highest_delivered >= state.committable());
}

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
                              [](const auto& state) { return state.second->is_fenced; });
}

Result<Assignment> Delivery::carry_over(Epoch epoch, const DeliveryPolicy& next) const {
  return penstock::carry_over(*partitions_.at(epoch), policy_, next);
}

void Delivery::release(std::span<const Epoch> epochs, TimePoint now) {
  std::vector<std::vector<SinkCursor*>> cursors(schedulers_.size());
  for (const Epoch epoch : epochs) {
    PartitionState& state = *retired_.emplace_back(std::move(partitions_.extract(epoch).mapped()));
    state.is_released = true;
    state.give_up_from(0);
    for (size_t sink = 0; sink < schedulers_.size(); ++sink)
      cursors[sink].push_back(&state.cursors[sink]);
  }
  for (size_t sink = 0; sink < schedulers_.size(); ++sink) schedulers_[sink].purge(cursors[sink]);
  letters_.purge();
  waiting_.remove_if([](const PartitionState* state) { return state->is_released.load(); });
  is_any_draining_ =
      std::ranges::any_of(partitions_, [](const auto& state) { return state.second->is_draining; });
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
  for (const auto& [epoch, state] : partitions_) state->history.erase_below(state->committable());
  std::erase_if(retired_, [](const auto& state) { return state->references == 0; });
  admit(now);
}

}  // namespace penstock
