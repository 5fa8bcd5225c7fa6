#include "runtime/runtime.h"

#include <unistd.h>

namespace penstock {

using namespace std::chrono_literals;

Runtime::Runtime(std::shared_ptr<const Plan> plan, std::unique_ptr<Source> source,
                 std::unique_ptr<DeadLetterWriter> letters, RunOptions options)
    : options_(std::move(options)),
      status_{std::move(plan)},
      source_(std::move(source)),
      engine_(make_engine({status_.plan, std::move(letters)})),
      assigned_(*source_, *engine_, memory_, status_.plan->memory_limit),
      committer_(*source_, status_.plan->commit_interval,
                 status_.plan->delivery.sink_commits_offsets) {
  engine_->lanes().start();
}

std::unique_ptr<Engine> Runtime::make_engine(Reload with) {
  SinkContext context = with.plan->sink_context();
  context.membership = [this] { return source_->membership(); };
  return std::make_unique<Engine>(
      std::move(with.plan), context, std::move(with.letters), reporter_, memory_,
      Engine::Hooks{.on_progress = [this] { wakeup_.signal(); },
                    .on_failure = [this](std::string reason) { halt(std::move(reason)); }});
}

void Runtime::request_reload(std::shared_ptr<const Plan> plan,
                             std::unique_ptr<DeadLetterWriter> letters) {
  const std::scoped_lock lock{mutex_};
  reload_ = {std::move(plan), std::move(letters)};
  reload_requested_ = true;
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
    auto line = EndOffsets::fetch(*source_);
    if (!line) return {{line.error()}, totals()};
    if (line->are_reached()) {
      log::info("the group is at the end of its topics already");
      return {{}, totals()};
    }
    end_offsets_ = std::move(*line);
  }
  rebalancing_since_ = Clock::now();
  source_->join([this] { wakeup_.signal(); });
  for (;;) {
    for (const auto& event : source_->poll())
      std::visit([this](const auto& each) { on_event(each); }, event);
    const TimePoint now = Clock::now();
    if (now >= next_tick_) tick(now);
    stop_if_due();
    if (advance_handovers(now)) break;
    advance_reload(now);
    commit_if_due(now);
    engine_->workers().notice_freed_memory();
    const bool reads = stop_ ? assigned_.awaits_records() : !reloading_since_;
    if (reads && !committer_.lacks_starts() && read()) continue;
    wakeup_.wait_until(stop_ || revoke_ || reloading_since_ ? now + 10ms : next_tick_);
  }
  log::show_progress("");
  // A write that failed during the drain counts too.
  tick(Clock::now());
  const std::scoped_lock lock{mutex_};
  return {failures_, totals()};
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
    log::info("assigned {}{}", to_string(added),
              owned.size() > added.size() ? "; now reading " + to_string(owned) : "");
  } else if (owned.empty()) {
    log::info("joined the group, which has no partition for this member yet");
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
    log::warn("{}", news);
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
void Runtime::question_fenced() {
  std::vector<Partition> fenced;
  for (const auto& [partition, offset] : assigned_.take_fenced()) {
    committer_.track(partition, offset, std::nullopt);
    fenced.push_back(partition);
  }
  if (!fenced.empty())
    log::warn("another member has claimed {} in a sink; this one is fenced off", to_string(fenced));
}

void Runtime::note_commits(const Offsets& stored) {
  if (end_offsets_) end_offsets_->note_commits(stored);
  if (options_.on_committed) options_.on_committed(stored);
}

void Runtime::stop_if_due() {
  if (stop_ || !(stop_requested_ || (end_offsets_ && end_offsets_->are_reached()))) return;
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
    if (!*result) log::warn("{}", result->error());
    if (!revoke_->partitions().empty()) log::info("revoked {}", to_string(revoke_->partitions()));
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
  if (!reload_requested_) return;
  // A hand-over goes first, and the reload then begins again.
  if (stop_ || revoke_) return end_reload();
  reloading_since_ = reloading_since_.value_or(now);
  const auto waited = std::chrono::floor<Duration>(now - *reloading_since_);
  const bool is_at_rest = engine_->lanes().with_delivery([&](Delivery& delivery) {
    delivery.set_mode(waited < plan().shutdown_limit / 2 ? Delivery::Mode::finishing
                                                         : Delivery::Mode::holding);
    return delivery.is_at_rest(now);
  });
  const Duration longest_write =
      std::ranges::max(plan().delivery.sinks, {}, &SinkPolicy::timeout).timeout;
  if (!is_at_rest && waited < plan().shutdown_limit + longest_write) return;
  // A halt of the old engine would go unheard after this.
  tick(now);
  if (stop_requested_) return;
  std::unique_lock lock{mutex_};
  Reload reload = *std::exchange(reload_, std::nullopt);
  reload_requested_ = false;
  lock.unlock();
  const auto replaced =
      is_at_rest ? replace_engine(std::move(reload))
                 : fail("a write has not ended after {}, and would repeat. Try again once it has",
                        format_span(waited));
  end_reload();
  if (!replaced) {
    ++refused_reloads_;
    return log::error("not reloaded: {}. The pipeline runs on as it was", replaced.error());
  }
  ++reloads_;
  log::configure(plan().log_level, plan().log_format);
  log::info("reloaded, with {} and {}", count_of(plan().steps.size(), "step"),
            count_of(plan().sinks.size(), "sink"));
}

void Runtime::end_reload() {
  if (!std::exchange(reloading_since_, std::nullopt)) return;
  engine_->lanes().with_delivery(
      [](Delivery& delivery) { delivery.set_mode(Delivery::Mode::running); });
  next_tick_ = next_status_ = {};
}

Result<> Runtime::replace_engine(Reload with) {
  auto assignments = assigned_.carry_over(with.plan->delivery);
  if (!assignments) return std::unexpected(assignments.error());
  std::unique_ptr<Engine> engine;
  try {
    engine = make_engine(std::move(with));
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
  assigned_.change_engine(*engine, std::move(*assignments));
  retire(std::exchange(engine_, std::move(engine)));
  engine_->lanes().start();
  return {};
}

void Runtime::retire(std::unique_ptr<Engine> engine) {
  std::erase_if(retiring_,
                [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
  const auto close = [old = std::make_shared<std::unique_ptr<Engine>>(std::move(engine))] {
    old->reset();
  };
  // Without a thread to spare, this one does it.
  auto& closed =
      retiring_.emplace_back(std::async(std::launch::async | std::launch::deferred, close));
  // The old writers should have closed before the new ones open, but a hung call must not hold
  // this thread.
  if (closed.wait_for(1s) == std::future_status::deferred) closed.wait();
}

void Runtime::publish(TimePoint now) {
  using enum Status::Phase;
  next_status_ = now + 400ms;
  Status status{.plan = engine_->plan(),
                .worker_overdue = engine_->workers().overdue(now),
                .phase = stop_              ? stopping
                         : !has_joined_     ? starting
                         : reloading_since_ ? reloading
                                            : running,
                .partitions = assigned_.status(),
                .outages = engine_->outages(),
                .buffered_bytes = memory_->bytes(),
                .totals = totals()};
  const std::scoped_lock lock{mutex_};
  std::swap(status_, status);
}

void Runtime::tick(TimePoint now) {
  next_tick_ = now + std::min<Duration>(plan().commit_interval, 100ms);
  if (auto reason = engine_->tick(now, stop_.has_value())) halt(std::move(*reason));
  if (now >= next_status_) publish(now);
  if (stop_) return;
  question_fenced();
  const Offsets processed = assigned_.processed();
  assigned_.balance(processed, now);
  if (end_offsets_) watch_end_offsets(*end_offsets_, processed, now);
  log_progress(now);
}

void Runtime::commit_if_due(TimePoint now) {
  if (!committer_.is_due(now)) return;
  for (const auto& [partition, offset] : assigned_.finished())
    committer_.advance(partition, offset);
  note_commits(committer_.send(now));
}

void Runtime::watch_end_offsets(EndOffsets& line, const Offsets& processed, TimePoint now) {
  assigned_.flush_at(line.unfinished_ends());
  for (const auto& [partition, offset] : processed) line.note_position(partition, offset);
  const bool shares_terminal = plan().writes_to_stdout() && isatty(STDOUT_FILENO) == 1;
  if (log::can_show_progress() && !shares_terminal) log::show_progress(line.progress());

  const auto unfinished = line.unfinished();
  const bool is_own_part_done = std::ranges::all_of(unfinished, [&](const Partition& partition) {
    return !processed.contains(partition) || line.would_finish(partition, processed.at(partition));
  });
  if (!is_own_part_done) return;
  committer_.hurry();
  if (now < next_look_at_group_ || revoke_) return;
  // The first look waits, so as not to hold up the first join.
  if (std::exchange(next_look_at_group_, now + 500ms) == TimePoint{}) return;
  if (const auto commits = source_->group_commits(unfinished, now + 1s))
    line.note_commits(*commits);
}

void Runtime::log_progress(TimePoint now) {
  if (now - logged_at_ < 10s) return;
  Totals current = totals();
  const std::string text = to_string(current);
  if (text != to_string(logged_totals_) && current.records.read > 0) {
    const auto read = static_cast<double>(current.records.read - logged_totals_.records.read);
    const double rate = read / in_seconds(now - logged_at_);
    log::info("so far: {}; reading {} a second", text, format_count(static_cast<uint64_t>(rate)));
  }
  logged_at_ = now;
  logged_totals_ = std::move(current);
}

Totals Runtime::totals() {
  Totals totals = reporter_.totals();
  totals.rebalances = rebalances_;
  totals.reloads = reloads_;
  totals.refused_reloads = refused_reloads_;
  totals.failed_commits = committer_.failures();
  totals.offset_resets = source_->resets();
  return totals;
}

}  // namespace penstock
