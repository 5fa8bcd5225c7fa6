#include "delivery/sink_scheduler.h"

#include <unordered_map>

namespace penstock {
namespace {

// A write whose items were refused one by one says as much of the sink's load as a failed write.
const Failure* failure_of_sink(const WriteResult& result) {
  if (!result) return &result.error();
  const auto found = std::ranges::find(result->failed, Verdict::unavailable, &Failure::verdict);
  return found == result->failed.end() ? nullptr : &*found;
}

}  // namespace

SinkScheduler::SinkScheduler(const SinkPolicy& policy, const DeliveryPolicy& all, Owner& owner,
                             DeliveryObserver& observer, uint64_t seed)
    : policy_(policy),
      secrets_(all.secrets),
      run_ahead_(all.run_ahead),
      owner_(owner),
      observer_(observer),
      queue_(policy),
      health_(&policy, policy.retry, observer, seed),
      checkpointer_(policy, all, observer),
      concurrency_(policy, observer),
      lane_budget_(policy.batch_records) {}

void SinkScheduler::open(SinkCursor& cursor) {
  if (policy_.has_checkpoints) checkpointer_.open(cursor);
}

bool SinkScheduler::has_room(const SinkCursor& cursor, const Item& item,
                             size_t waiting_partitions) const {
  // A partition's share is of half the room, so that a stuck partition leaves the others some.
  const size_t shared = lane_budget_ * concurrency_.value();
  return unfinished_ < 2 * shared + held_up_ &&
         cursor.offsets.unfinished() * waiting_partitions < shared &&
         queue_.queue_length(cursor, item) < 2 * lane_budget_;
}

void SinkScheduler::push(SinkCursor& cursor, QueuedItem& entry, TimePoint now) {
  entry.ticket = cursor.offsets.track(entry.offset);
  ++unfinished_;
  queue_.push(cursor, entry, now);
}

std::optional<TimePoint> SinkScheduler::due(bool hurry) const {
  const auto allowed = health_.next_write();
  if (has_given_up_ || !allowed || concurrency_.is_reached()) return std::nullopt;
  auto ready = queue_.due(hurry);
  if (!waiting_jobs_.empty()) {
    ready = std::min(ready.value_or(TimePoint::max()), waiting_jobs_.begin()->first);
  }
  return ready ? std::optional{std::max({*ready, *allowed, next_start_})} : std::nullopt;
}

std::unique_ptr<Job> SinkScheduler::next_job(TimePoint now, bool hurry) {
  if (due(hurry).value_or(TimePoint::max()) > now) return nullptr;
  const bool has_old = !waiting_jobs_.empty() && waiting_jobs_.begin()->first <= now;
  const bool has_new = queue_.due(hurry).value_or(TimePoint::max()) <= now;
  if (is_down()) probe_with_new_work_ = !probe_with_new_work_;
  if (!has_old || (has_new && is_down() && probe_with_new_work_)) {
    return std::make_unique<Job>(queue_.take(now));
  }
  return std::move(waiting_jobs_.extract(waiting_jobs_.begin()).mapped());
}

std::unique_ptr<Job> SinkScheduler::take(TimePoint now, bool hurry) {
  while (auto job = next_job(now, hurry)) {
    drop_unsendable(*job, false);
    if (job->done()) continue;
    if (policy_.has_checkpoints && !checkpointer_.plan(*job, now)) {
      jobs_behind_letters_.push_back(std::move(job));
      continue;
    }
    job->make_batch();
    next_start_ = policy_.start_after(next_start_, now);
    for (const QueuedItem* entry : job->piece()) {
      ++entry->queue->cursor->in_flight;
      state_of(*entry).begin_write(entry->offset);
    }
    job->ticket_ = concurrency_.start(now);
    job->attempts_.write = health_.start_write();
    return job;
  }
  return nullptr;
}

void SinkScheduler::settle(std::unique_ptr<Job> job, const WriteResult& result, TimePoint now) {
  concurrency_.finish(job->ticket_, failure_of_sink(result), now);
  ++job->attempts_.tries;
  job->due_ = now;
  // Finishing an item can free its ordered queue, which is the only way to its cursor. So the
  // cursors are collected first.
  std::vector<SinkCursor*> cursors;
  cursors.reserve(job->piece().size());
  for (const QueuedItem* entry : job->piece()) cursors.push_back(entry->queue->cursor);
  if (const auto noted = checkpointer_.note(*job, result.has_value(), now); !noted)
    give_up(noted.error());
  if (result) {
    accept(*job, *result, now);
  } else {
    fail(*job, result.error(), now);
  }
  for (SinkCursor* cursor : cursors) {
    --cursor->in_flight;
    cursor->state->end_write();
  }
  drop_unsendable(*job, false);
  schedule(std::move(job));
  cursors.erase(std::ranges::unique(cursors).begin(), cursors.end());
  for (SinkCursor* cursor : cursors) cursor->state->trim();
  if (!result && policy_.has_checkpoints) checkpoint_rejections(cursors, now);
  count_held_up(now);
  watch_outage(now);
}

void SinkScheduler::accept(Job& job, const Written& written, TimePoint now) {
  const Job::Piece& piece = job.piece();
  const auto is_final = [](const Failure& each) { return each.verdict == Verdict::rejected; };
  const auto to_retry = std::ranges::find_if_not(written.failed, is_final);
  if (written.failed.size() == piece.size() && std::ranges::none_of(written.failed, is_final))
    return retry(job, *to_retry, now);
  // A sink may store offsets while it refuses every record.
  if (job.batch_.empty() && !(is_down() && only_markers_fail_)) {
    health_.inconclusive(job.attempts_.write);
  } else {
    health_.answered(job.attempts_.write, now);
  }
  if (job.batch_.empty()) {
    for (const QueuedItem* marker : piece) queue_.give_back(*marker);
    return job.next_piece();
  }
  if (job.attempts_.tries > 1) job.waiting_since_.reset();
  const auto turn = policy_.write_interval * static_cast<int64_t>(concurrency_.value());
  rate_.record(piece.size(), std::max(now - job.ticket_.started, turn));
  lane_budget_ = std::max(policy_.batch_records, rate_.items_within(run_ahead_ / 2));
  std::vector<const Failure*> failures(written.failed.empty() ? 0 : piece.size());
  for (const Failure& failure : written.failed) failures.at(failure.item.value()) = &failure;
  size_t accepted = 0;
  Job::Piece again;
  for (size_t i = 0; i < piece.size(); ++i) {
    if (failures.empty() || failures[i] == nullptr) {
      ++accepted;
      rejected_in_a_row_ = job.separated_rejections_ = 0;
      piece[i]->is_written = true;
      finish(*piece[i]);
    } else if (is_final(*failures[i])) {
      reject(*piece[i], *failures[i], job.attempts_.tries);
    } else {
      again.push_back(piece[i]);
    }
  }
  observer_.on_delivered(policy_, accepted, written);
  job.narrow(std::move(again));
  if (to_retry == written.failed.end()) return;
  job.make_batch();
  job.attempts_.tries = 1;
  Failure failure = *to_retry;
  failure.item.reset();
  retry(job, failure, now);
}

void SinkScheduler::fail(Job& job, const Failure& failure, TimePoint now) {
  if (failure.verdict == Verdict::fatal) {
    give_up(fmt::format(R"(sink "{}" failed for good: {})", policy_.name, failure.message));
  } else if (failure.verdict == Verdict::stale) {
    // The fenced partitions drop out of the job, and the others are tried again.
    health_.answered(job.attempts_.write, now);
  } else if (job.batch_.empty()) {
    if (!is_down()) {
      stuck_record_.clear();
      only_markers_fail_ = true;
    }
    health_.failed(job.attempts_.write, failure, now);
  } else if (failure.verdict != Verdict::rejected || failure.wait) {
    retry(job, failure, now);
  } else {
    health_.answered(job.attempts_.write, now);
    // Finding bad records is part of how long a drain takes.
    rate_.record(0, now - job.ticket_.started);
    if (reject_refused(job, failure.refused)) return;
    if (job.is_single(policy_.has_checkpoints)) return wait_or_reject(job, failure, now);
    job.split(failure.item, policy_.has_checkpoints);
  }
}

void SinkScheduler::wait_or_reject(Job& job, const Failure& failure, TimePoint now) {
  constexpr Duration longest_backoff{1000};
  if (!failure.retry_for) return reject_piece(job, failure);
  job.waiting_since_ = job.waiting_since_.value_or(now);
  const TimePoint end = *job.waiting_since_ + *failure.retry_for;
  if (now >= end) return reject_piece(job, failure);
  observer_.on_retry(policy_, job.batch(), failure);
  back_off(job,
           std::min(now + std::min(health_.backoff(job.attempts_.tries), longest_backoff), end));
}

void SinkScheduler::retry(Job& job, const Failure& failure, TimePoint now) {
  const bool is_single = job.is_single(policy_.has_checkpoints);
  const bool was_down = is_down();
  const RetryDecision decision = decide_retry(policy_.retry, health_, job.attempts_, failure,
                                              is_single, job.ticket_.can_send_fewer, now);
  if (is_single && failure.item) job.suspect_ = failure.item;
  if (decision.is_outage) {
    only_markers_fail_ = false;
    // No other record could be written meanwhile.
    job.waiting_since_.reset();
    if (!was_down) stuck_record_.clear();
    if (is_single && may_blame_record(failure) && stuck_record_.empty())
      stuck_record_ = record_id(*job.batch_.front()->message, job.batch_.front()->part);
  }
  if (decision.gives_up) return reject_piece(job, failure);

  observer_.on_retry(policy_, job.batch(), failure);
  const bool goes_again_whole = failure.is_in_doubt && !std::exchange(job.was_in_doubt_, true);
  if (!is_single && may_blame_record(failure) && !goes_again_whole)
    job.split(failure.item, policy_.has_checkpoints);
  if (is_single || decision.is_outage || decision.backoff > Duration{0})
    back_off(job, now + decision.backoff);
}

void SinkScheduler::back_off(Job& job, TimePoint until) {
  job.due_ = until;
  auto rest = std::make_unique<Job>(job.detach_independent(policy_.order));
  rest->due_ = job.ticket_.started;
  drop_unsendable(*rest, true);
  schedule(std::move(rest));
}

// If a job ends with nothing accepted, all of its rejections were in a row after all.
void SinkScheduler::count_separated_rejections(Job& job) {
  if (job.pieces_.size() == 1) rejected_in_a_row_ += std::exchange(job.separated_rejections_, 0);
}

void SinkScheduler::reject_piece(Job& job, const Failure& failure) {
  count_separated_rejections(job);
  const auto culprit = failure.item ? failure.item : job.suspect_;
  if (policy_.has_checkpoints && culprit) {
    // The record's other parts go on, together.
    Job::Piece rest = job.piece();
    reject(*rest.at(*culprit), failure, job.attempts_.tries);
    rest.erase(rest.begin() + static_cast<ptrdiff_t>(*culprit));
    return job.narrow(std::move(rest));
  }
  for (const QueuedItem* entry : job.piece()) reject(*entry, failure, job.attempts_.tries);
  job.next_piece();
}

bool SinkScheduler::reject_refused(Job& job, const std::vector<Refusal>& refused) {
  std::unordered_map<const Item*, const RecordError*> errors;
  for (const auto& [item, error] : refused) errors[item] = &error;
  const auto is_refused = [&](const QueuedItem* entry) { return errors.contains(entry->item); };
  if (errors.empty() || std::ranges::none_of(job.piece(), is_refused)) return false;
  if (std::ranges::count_if(job.piece(), is_refused) == std::ssize(job.batch_))
    count_separated_rejections(job);
  Job::Piece rest;
  for (QueuedItem* entry : job.piece()) {
    if (is_refused(entry)) {
      const RecordError& error = *errors.at(entry->item);
      reject(*entry, Failure::rejected(error.type, error.message), job.attempts_.tries);
    } else {
      if (!entry->is_marker()) job.separated_rejections_ += std::exchange(rejected_in_a_row_, 0);
      rest.push_back(entry);
    }
  }
  const bool was_remainder = job.is_remainder_;
  const bool has_rest = !rest.empty();
  job.narrow(std::move(rest));
  job.is_remainder_ = has_rest;
  // A sink that names a few items at a time would get all the others again for each few.
  if (has_rest && was_remainder && !job.is_single(policy_.has_checkpoints))
    job.split(std::nullopt, policy_.has_checkpoints);
  return true;
}

void SinkScheduler::reject(const QueuedItem& entry, const Failure& failure, int attempts) {
  if (!state_of(entry).is_released()) {
    owner_.dead_letter(state_of(entry),
                       {.message = entry.item->message,
                        .part = std::string{entry.item->part},
                        .stage = Stage::sink,
                        .component = policy_.name,
                        .error = cleaned({failure.type, failure.message}, secrets_),
                        .attempts = attempts},
                       ++rejected_in_a_row_);
  }
  finish(entry);
}

// A rejected write stores no checkpoint. Behind a backlog of nothing but rejected records the queue
// is never idle either, so without this the commit would wait for the end of that backlog.
void SinkScheduler::checkpoint_rejections(std::span<SinkCursor* const> cursors, TimePoint now) {
  for (SinkCursor* cursor : cursors) {
    if (SinkQueue::is_between_batches(*cursor) && checkpointer_.prepare_marker(*cursor, now))
      queue_.push_marker_first(*cursor, now);
  }
}

void SinkScheduler::finish(const QueuedItem& entry) {
  PartitionState& state = state_of(entry);
  state.note_delivered(entry.offset);
  if (!state.is_released()) {
    entry.queue->cursor->offsets.finish(entry.ticket);
    --unfinished_;
  }
  queue_.give_back(entry);
}

void SinkScheduler::drop_unsendable(Job& job, bool from_all_pieces) {
  for (const QueuedItem* entry : job.remove_unsendable(from_all_pieces)) queue_.give_back(*entry);
}

void SinkScheduler::schedule(std::unique_ptr<Job> job) {
  if (job->done()) return;
  const TimePoint due = job->due_;
  waiting_jobs_.emplace(due, std::move(job));
}

// Items that wait behind a record in backoff must not count against the sink's room. If the sink
// was faster when they were admitted, they alone could fill it, and no other partition would get
// in.
void SinkScheduler::count_held_up(TimePoint now) {
  if (waiting_jobs_.empty() || is_down()) {
    held_up_ = 0;
  } else if (!is_writing() && due(true) > now) {
    held_up_ = unfinished_;
  }
}

void SinkScheduler::wake_jobs_behind_letters() {
  for (auto& job : std::exchange(jobs_behind_letters_, {})) schedule(std::move(job));
}

void SinkScheduler::tick(TimePoint now) {
  wake_jobs_behind_letters();
  for (SinkCursor* cursor : checkpointer_.idle_cursors(now))
    queue_.push(*cursor, cursor->checkpoint->marker, now);
  count_held_up(now);
  watch_outage(now);
}

void SinkScheduler::watch_outage(TimePoint now) {
  if (!is_down()) return;
  if (queue_.empty() && waiting_jobs_.empty() && jobs_behind_letters_.empty() && !is_writing()) {
    // Once records go straight to the dead-letter topic, only a success may end that.
    if (!health_.is_overdue(now)) health_.forget_outage();
    return;
  }
  if (policy_.retry.dead_letter_after_outage || !health_.is_overdue(now)) return;
  give_up(health_.why_to_stop(stuck_record_, policy_.has_checkpoints
                                                 ? R"(a "when" that leaves it out)"
                                                 : "retry.after_outage: dead_letter"));
}

void SinkScheduler::give_up(const std::string& reason) {
  has_given_up_ = true;
  owner_.halt(reason);
}

void SinkScheduler::purge(std::span<SinkCursor* const> released) {
  for (SinkCursor* cursor : released) {
    unfinished_ -= cursor->offsets.unfinished();
    queue_.purge(*cursor);
  }
  queue_.unlist_released();
  checkpointer_.forget_released();
  wake_jobs_behind_letters();
  std::erase_if(waiting_jobs_, [this](const auto& waiting) {
    drop_unsendable(*waiting.second, true);
    return waiting.second->done();
  });
}

}  // namespace penstock
