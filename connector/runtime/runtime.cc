#include "runtime/runtime.h"

namespace penstock {

using namespace std::chrono_literals;

constexpr Duration status_interval = 400ms;

Runtime::Runtime(std::shared_ptr<const Plan> plan, std::unique_ptr<Source> source,
                 std::unique_ptr<DeadLetterWriter> letters, RunOptions options)
    : log_(plan->log),
      options_(std::move(options)),
      status_{std::move(plan)},
      source_(std::move(source)),
      engine_(make_engine({status_.plan, std::move(letters)})),
      assigned_(*source_, *engine_, memory_, status_.plan->memory_limit),
      committer_(*source_, status_.plan->commit_interval,
                 status_.plan->delivery.sink_commits_offsets, log_),
      reloader_(engine_, assigned_, std::bind_front(&Runtime::make_engine, this)) {
  engine_->start();
}

std::unique_ptr<Engine> Runtime::make_engine(Reloader::Request with) {
  SinkContext context = with.plan->sink_context();
  context.membership = [this] { return source_->membership(); };
  return std::make_unique<Engine>(
      std::move(with.plan), context, std::move(with.letters), reporter_, memory_,
      Engine::Hooks{.on_progress = [this] { wakeup_.signal(); },
                    .on_failure = [this](std::string reason) { halt(std::move(reason)); }});
}

void Runtime::request_reload(std::shared_ptr<const Plan> plan,
                             std::unique_ptr<DeadLetterWriter> letters) {
  reloader_.request({std::move(plan), std::move(letters)});
  wakeup_.signal();
}

Status Runtime::status() const {
  const std::scoped_lock lock{mutex_};
  return status_;
}

void Runtime::request_stop() {
  stop_requested_ = true;
  wakeup_.signal();
}

void Runtime::halt(std::string reason) {
  {
    const std::scoped_lock lock{mutex_};
    if (std::ranges::count(failures_, reason) == 0) failures_.push_back(std::move(reason));
  }
  request_stop();
}

Outcome Runtime::run() {
  if (options_.until_end) {
    auto ends = EndOffsets::fetch(*source_);
    if (!ends) return {{ends.error()}, totals()};
    if (ends->are_reached()) {
      log_.info("the group is at the end of its topics already");
      return {{}, totals()};
    }
    until_end_.emplace(std::move(*ends), *source_, assigned_, committer_, options_.on_progress);
  }
  // Joining would only disturb the group, or fence a successor with the same instance id.
  if (stop_requested_) return outcome();
  rebalancing_since_ = Clock::now();
  source_->join([this] { wakeup_.signal(); });
  for (;;) {
    const auto events = source_->poll();
    for (const auto& event : events)
      std::visit([this](const auto& each) { on_event(each); }, event);
    const TimePoint now = Clock::now();
    if (!events.empty()) note_activity(now);
    if (now >= next_tick_) tick(now);
    stop_if_due();
    if (advance_handovers(now)) break;
    advance_reload(now);
    commit_if_due(now);
    engine_->notice_freed_memory();
    const bool reads = stop_ ? assigned_.awaits_records() : !reloader_.is_pausing();
    if (reads && !committer_.lacks_starts() && read()) {
      note_activity(now);
      continue;
    }
    wakeup_.wait_until(stop_ || revoke_ || reloader_.is_pausing() ? now + 10ms : next_tick_);
  }
  // A write that failed during the drain counts too.
  tick(Clock::now());
  return outcome();
}

Outcome Runtime::outcome() {
  const std::scoped_lock lock{mutex_};
  return {failures_, totals(), engine_->rejected_in_a_row() >= plan().delivery.stop_after};
}

bool Runtime::read() {
  const bool has_read = assigned_.read();
  for (const auto& [partition, start] : assigned_.take_rewound())
    committer_.track(partition, start, std::nullopt);
  return has_read;
}

void Runtime::on_event(const Source::Assigned& assigned) {
  has_joined_ = true;
  end_rebalance();
  if (stop_) return;
  std::vector<Partition> added;
  for (const auto& [partition, start] : assigned.starts) {
    assigned_.open({partition, start, assigned.expired.contains(partition)});
    committer_.track(
        partition, start,
        assigned.uncommitted.contains(partition) ? std::nullopt : std::optional{start});
    added.push_back(partition);
  }
  const auto owned = assigned_.partitions();
  if (!added.empty()) {
    log_.info("assigned {}{}", to_string(added),
              owned.size() > added.size() ? "; now reading " + to_string(owned) : "");
  } else if (owned.empty()) {
    log_.info("joined the group, which has no partition for this member yet");
  }
  next_tick_ = next_status_ = {};
}

void Runtime::on_event(const Source::Revoked& revoked) {
  rebalancing_since_ = rebalancing_since_.value_or(Clock::now());
  if (revoked.lost) {
    has_joined_ = false;
    const std::string news = fmt::format(
        "lost {}: the group has not heard from this member in time. Nothing is "
        "committed for them, so records since the last commit will repeat",
        to_string(revoked.partitions));
    assigned_.release(revoked.partitions);
    for (const Partition& partition : revoked.partitions) committer_.forget(partition);
    source_->release();
    if (stop_) return halt(news);
    log_.warn("{}", news);
  } else if (stop_) {
    // The stop commits them, and the group gets its answer when the member leaves.
    assigned_.drain(revoked.partitions, Delivery::Leaving::revoke);
  } else {
    revoke_.emplace(revoked.partitions, Delivery::Leaving::revoke, plan().shutdown_limit, assigned_,
                    committer_);
  }
}

void Runtime::on_event(const Source::Committed& committed) {
  const Offsets stored = committer_.on_answer(committed, Clock::now());
  assigned_.reclaim(stored);
  note_commits(stored);
}

// Either this member has lost them and does not know yet, or an earlier owner's claim came late.
// Only the group can tell, by taking or refusing a commit.
void Runtime::check_fenced() {
  std::vector<Partition> fenced;
  for (const auto& [partition, offset] : assigned_.take_fenced()) {
    committer_.track(partition, offset, std::nullopt);
    fenced.push_back(partition);
  }
  if (!fenced.empty())
    log_.warn(
        "another member has claimed {} in a sink, or a partition whose records are in the same "
        "files; this one is fenced off",
        to_string(fenced));
}

void Runtime::note_commits(const Offsets& stored) {
  if (until_end_) until_end_->note_commits(stored);
  if (options_.on_committed) options_.on_committed(stored);
}

void Runtime::stop_if_due() {
  if (stop_ || !(stop_requested_ || (until_end_ && until_end_->is_done()))) return;
  if (options_.on_stopping) options_.on_stopping();
  next_status_ = {};
  source_->begin_stop();
  stop_.emplace(assigned_.partitions(), Delivery::Leaving::stop, plan().shutdown_limit, assigned_,
                committer_);
}

bool Runtime::advance_handovers(TimePoint now) {
  if (revoke_) {
    const auto result = revoke_->advance(now);
    if (!result) return false;
    if (!*result) log_.warn("{}", result->error());
    if (!revoke_->partitions().empty()) log_.info("revoked {}", to_string(revoke_->partitions()));
    revoke_.reset();
    // While stopping, the other partitions' commit must come before the member rejoins.
    if (!stop_) source_->release();
    // Under KIP-848 no assignment need follow.
    if (plan().source.membership.contains("group.protocol")) end_rebalance();
  }
  const auto result = stop_ ? stop_->advance(now) : std::nullopt;
  if (!stop_ || !result) return false;
  if (!*result) halt(result->error());
  if (now < stop_->deadline()) source_->leave(std::min(stop_->deadline(), now + 5s));
  return true;
}

void Runtime::end_rebalance() {
  const TimePoint now = Clock::now();
  rebalances_.observe(now - std::exchange(rebalancing_since_, std::nullopt).value_or(now));
}

void Runtime::advance_reload(TimePoint now) {
  if (stop_ || revoke_) {
    // A hand-over goes first, and the reload then begins again.
    if (reloader_.postpone()) next_tick_ = next_status_ = {};
    return;
  }
  if (!reloader_.prepare(now)) return;
  // If the old engine has halted, this is the last chance to hear of it.
  tick(now);
  if (stop_requested_) return;
  reloader_.finish();
  next_tick_ = next_status_ = {};
}

void Runtime::publish(TimePoint now) {
  using enum Status::Phase;
  next_status_ = now + status_interval;
  Status status{.plan = engine_->plan(),
                .worker_overdue = engine_->worker_overdue(now),
                .phase = stop_                    ? stopping
                         : !has_joined_           ? starting
                         : reloader_.is_pausing() ? reloading
                                                  : running,
                .partitions = assigned_.status(),
                .outages = engine_->outages(),
                .buffered_bytes = memory_->bytes(),
                .totals = totals(),
                .rejected_in_a_row = engine_->rejected_in_a_row()};
  const std::scoped_lock lock{mutex_};
  std::swap(status_, status);
}

Duration Runtime::tick_interval() const {
  return std::min<Duration>(plan().commit_interval, 100ms);
}

void Runtime::note_activity(TimePoint now) {
  active_at_ = now;
  next_tick_ = std::min(next_tick_, now + tick_interval());
}

void Runtime::tick(TimePoint now) {
  // In a process with many pipelines, most are idle, and waking up is all that they cost.
  const bool is_idle = !stop_ && now > active_at_ + 2s && memory_->bytes() == 0;
  next_tick_ = now + (is_idle ? status_interval : tick_interval());
  if (auto reason = engine_->tick(now, stop_.has_value())) halt(std::move(*reason));
  if (now >= next_status_) publish(now);
  if (stop_) return;
  check_fenced();
  const Offsets processed = assigned_.processed();
  assigned_.balance(processed, now);
  if (until_end_)
    until_end_->tick(processed, plan().delivery.sinks_sharing_files > 0, revoke_.has_value(), now);
  log_progress(now);
}

void Runtime::commit_if_due(TimePoint now) {
  if (!committer_.is_due(now)) return;
  for (const auto& [partition, offset] : assigned_.finished())
    committer_.advance(partition, offset);
  note_commits(committer_.send(now));
}

void Runtime::log_progress(TimePoint now) {
  if (now - logged_at_ < 10s) return;
  Totals current = totals();
  const std::string text = to_string(current);
  if (text != to_string(logged_totals_) && current.records.read > 0) {
    const auto read = static_cast<double>(current.records.read - logged_totals_.records.read);
    const double rate = read / in_seconds(now - logged_at_);
    log_.info("so far: {}; reading {} a second", text, format_count(static_cast<uint64_t>(rate)));
  }
  logged_at_ = now;
  logged_totals_ = std::move(current);
}

Totals Runtime::totals() {
  Totals totals = reporter_.totals();
  totals.rebalances = rebalances_;
  totals.reloads = reloader_.reloads();
  totals.refused_reloads = reloader_.refused_reloads();
  totals.failed_commits = committer_.failures();
  totals.offset_resets = source_->resets();
  return totals;
}

}  // namespace penstock
