#include "delivery/partition_state.h"

#include "delivery/rerun.h"

namespace penstock {

Offset AcceptedChunk::next_offset() const {
  Offset next = processed->end;
  if (entries.size() < processed->items.size())
    next = processed->items[entries.size()].message->offset;
  if (admitted_rejections < processed->rejections.size())
    next = std::min(next, processed->rejections[admitted_rejections].letter.message->offset);
  return next;
}

PartitionState::PartitionState(const DeliveryPolicy& policy, Assignment assignment)
    : partition_(std::move(assignment.partition)),
      start_(assignment.start),
      follows_loss_(assignment.follows_loss),
      history_(std::move(assignment.history)),
      history_end_(history_.end()),
      cursors_(policy.sinks.size()),
      trimmed_end_(start_),
      admitted_end_(start_),
      accepted_end_(start_),
      highest_delivered_(history_.highest_delivered) {
  for (size_t sink = 0; sink < cursors_.size(); ++sink) {
    const SinkPolicy& settings = policy.sinks[sink];
    cursors_[sink].state = this;
    cursors_[sink].sink = sink;
    if (sink == history_.sinks.size()) history_.sinks.emplace_back(settings, policy.steps);
    if (!settings.has_checkpoints) continue;
    cursors_[sink].checkpoint = {
        .stored = {.next = start_},
        .written = start_,
        .may_skip = follows_loss_ || assignment.added_sinks.contains(settings.name)};
  }
  history_.sinks_in_plan = cursors_.size();
}

Offset PartitionState::admitted() const {
  return admitted_chunks_ < chunks_.size() ? chunks_[admitted_chunks_].next_offset()
                                           : admitted_end_;
}

Offset PartitionState::processed() const {
  Offset lowest = admitted();
  for (const SinkCursor& cursor : cursors_)
    lowest = std::min(lowest, cursor.offsets.lowest_unfinished().value_or(lowest));
  return std::min(lowest, lowest_letter().value_or(lowest));
}

Offset PartitionState::committable() const {
  Offset lowest = processed();
  for (const SinkCursor& cursor : cursors_)
    lowest = std::min(lowest, cursor.lowest_lacking().value_or(lowest));
  return lowest;
}

void PartitionState::accept(std::unique_ptr<ProcessedChunk> chunk) {
  if (predates_reload(accepted_end_)) leave_out_what_is_durable(history_, *chunk);
  accepted_end_ = chunk->end;
  AcceptedChunk& accepted = chunks_.emplace_back(AcceptedChunk{.processed = std::move(chunk)});
  accepted.entries.reserve(accepted.processed->items.size());
}

void PartitionState::note_chunk_admitted() {
  const ProcessedChunk& chunk = *chunks_[admitted_chunks_++].processed;
  admitted_end_ = chunk.end;
  if (chunk.log_fingerprint.offset >= 0) log_fingerprint_ = chunk.log_fingerprint;
}

void PartitionState::trim() {
  const Offset finished = processed();
  for (; admitted_chunks_ > 0 && chunks_.front().processed->end <= finished; --admitted_chunks_) {
    trimmed_end_ = chunks_.front().processed->end;
    chunks_.pop_front();
  }
}

bool PartitionState::awaits_checkpoint(Offset stored, Offset to) const {
  return (phase_ != Phase::running && to > drain_offset()) ||
         (flush_at_ && stored < *flush_at_ && to >= *flush_at_);
}

void PartitionState::begin_letter_write(Offset offset) {
  ++letters_in_flight_;
  begin_write(offset);
}

void PartitionState::note_letter_durable(const DeadLetter& letter) {
  const Offset offset = letter.message->offset;
  letter_offsets_.erase(letter_offsets_.find(offset));
  history_.add(letter);
  note_delivered(offset);
}

void PartitionState::end_letter_write() {
  --letters_in_flight_;
  end_write();
}

void PartitionState::add_sink_letter(DeadLetter letter) {
  add_letter(letter.message->offset);
  sink_letters_.push_back(std::move(letter));
}

std::vector<DeadLetter> PartitionState::take_sink_letters_below(Offset stored) {
  std::vector<DeadLetter> durable;
  std::erase_if(sink_letters_, [&](const DeadLetter& letter) {
    if (letter.message->offset >= stored) return false;
    letter_offsets_.erase(letter_offsets_.find(letter.message->offset));
    durable.push_back(letter);
    return true;
  });
  return durable;
}

void PartitionState::drain(bool is_revoked) {
  enter(Phase::draining);
  is_revoked_ |= is_revoked;
}

void PartitionState::give_up_from(Offset offset) {
  enter(Phase::draining);
  commit_limit_ = std::min(commit_limit_, offset);
}

void PartitionState::stop_waiting_from(Offset offset) {
  give_up_from(offset);
  has_stopped_waiting_ = true;
}

void PartitionState::fence() {
  give_up_from(0);
  enter(Phase::fenced);
}

void PartitionState::release() {
  give_up_from(0);
  enter(Phase::released);
  released_flag_ = true;
}

}  // namespace penstock
