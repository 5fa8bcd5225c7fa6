#include "runtime/runtime.h"

#include <unistd.h>

namespace penstock {

namespace {

using namespace std::chrono_literals;

Surroundings surroundings_of(const Plan& plan, Source& source) {
  Surroundings surroundings = plan.surroundings();
  surroundings.membership = [&source] { return source.membership(); };
  return surroundings;
}

}  // namespace

Runtime::Runtime(const Plan& plan, std::unique_ptr<Source> source,
                 std::unique_ptr<DeadLetterWriter> letters, RunOptions options)
    : plan_(plan),
      options_(std::move(options)),
      source_(std::move(source)),
      lanes_(plan, surroundings_of(plan, *source_), std::move(letters),
             [this] { wakeup_.signal(); }),
      workers_(plan, memory_,
               {.on_parcel =
                    [this](Epoch epoch, std::unique_ptr<Parcel> parcel) {
                      const bool frees_memory = parcel->items.empty();
                      lanes_.with_delivery([&](Delivery& delivery) {
                        delivery.accept(epoch, std::move(parcel), Clock::now());
                      });
                      if (frees_memory) wakeup_.signal();
                    },
                .on_failure = [this](std::string reason) { halt(std::move(reason)); }}),
      holdings_(*source_, workers_, lanes_, memory_, plan.memory_limit),
      committer_(*source_, plan.commit_interval, plan.delivery.sink_commits_offsets) {}

void Runtime::request_stop() {
  stop_requested_ = true;
  wakeup_.signal();
}

void Runtime::halt(std::string reason) {
  {
    const std::scoped_lock lock{failures_mutex_};
    if (std::ranges::count(failures_, reason) == 0) failures_.push_back(std::move(reason));
  }
  request_stop();
}

Outcome Runtime::run() {
  if (options_.until_end) {
    auto line = FinishLine::draw(*source_);
    if (!line) return {{line.error()}, totals()};
    if (line->is_crossed()) {
      log::info("the group is at the end of its topics already");
      return {{}, totals()};
    }
    finish_line_ = std::move(*line);
  }
  source_->join([this] { wakeup_.signal(); });
  for (;;) {
    for (const auto& event : source_->poll())
      std::visit([this](const auto& each) { on_event(each); }, event);
    const TimePoint now = Clock::now();
    if (now >= next_tick_) tick(now);
    stop_if_due();
    if (advance_handovers(now)) break;
    commit_if_due(now);
    workers_.notice_freed_memory();
    if (!stop_ && !committer_.lacks_starts() && holdings_.read()) continue;
    wakeup_.wait_until(stop_ || revoke_ ? now + 10ms : next_tick_);
  }
  log::show_progress("");
  // A write that failed during the drain counts too.
  tick(Clock::now());
  const std::scoped_lock lock{failures_mutex_};
  return {failures_, totals()};
}

void Runtime::on_event(const Source::Assigned& assigned) {
  if (stop_) return;
  std::vector<Partition> added;
  for (const auto& [partition, start] : assigned.starts) {
    holdings_.open({partition, start, assigned.expired.contains(partition)});
    committer_.track(
        partition, start,
        assigned.uncommitted.contains(partition) ? std::nullopt : std::optional{start});
    added.push_back(partition);
  }
  const auto owned = holdings_.partitions();
  if (!added.empty()) {
    log::info("assigned {}{}", to_string(added),
              owned.size() > added.size() ? "; now reading " + to_string(owned) : "");
  } else if (owned.empty()) {
    log::info("joined the group, which has no partition for this member yet");
  }
  next_tick_ = {};
}

void Runtime::on_event(const Source::Revoked& revoked) {
  if (revoked.lost) {
    const std::string news = fmt::format(
        "lost {}: the group has not heard from this member in time. Nothing is "
        "committed for them, so records since the last commit will repeat",
        to_string(revoked.partitions));
    holdings_.release(revoked.partitions);
    for (const Partition& partition : revoked.partitions) committer_.forget(partition);
    source_->release();
    if (stop_) return halt(news);
    log::warn("{}", news);
  } else if (stop_) {
    // The stop commits them, and the group gets its answer when the member leaves.
    holdings_.drain(revoked.partitions, Delivery::Leaving::revoke);
  } else {
    revoke_.emplace(revoked.partitions, Delivery::Leaving::revoke, plan_.shutdown_limit, holdings_,
                    committer_);
  }
}

void Runtime::on_event(const Source::Committed& committed) {
  const Offsets stored = committer_.on_answer(committed, Clock::now());
  holdings_.reclaim(stored);
  note_commits(stored);
}

// Either this member has lost them and does not know yet, or an earlier owner's claim came late.
// Only the group can tell, by taking or refusing a commit.
void Runtime::question_fenced() {
  std::vector<Partition> fenced;
  for (const auto& [partition, offset] : holdings_.take_fenced()) {
    committer_.track(partition, offset, std::nullopt);
    fenced.push_back(partition);
  }
  if (!fenced.empty())
    log::warn("another member has claimed {} in a sink; this one is fenced off", to_string(fenced));
}

void Runtime::note_commits(const Offsets& stored) {
  if (finish_line_) finish_line_->note_commits(stored);
  if (options_.on_committed) options_.on_committed(stored);
}

void Runtime::stop_if_due() {
  if (stop_ || !(stop_requested_ || (finish_line_ && finish_line_->is_crossed()))) return;
  if (options_.on_stopping) options_.on_stopping();
  stop_.emplace(holdings_.partitions(), Delivery::Leaving::stop, plan_.shutdown_limit, holdings_,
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
  }
  const auto result = stop_ ? stop_->advance(now) : std::nullopt;
  if (!stop_ || !result) return false;
  if (!*result) halt(result->error());
  if (now < stop_->deadline()) source_->leave(std::min(stop_->deadline(), now + 5s));
  return true;
}

void Runtime::tick(TimePoint now) {
  next_tick_ = now + std::min<Duration>(plan_.commit_interval, 100ms);
  const auto reason = lanes_.with_delivery([&](Delivery& delivery) {
    delivery.tick(now);
    return delivery.halt_reason();
  });
  if (reason) halt(*reason);
  if (stop_) return;
  if (auto outage = workers_.callers().tick()) halt(std::move(*outage));
  question_fenced();
  const Offsets processed = holdings_.processed();
  holdings_.balance(processed, now);
  if (finish_line_) watch_finish_line(*finish_line_, processed, now);
  log_progress(now);
}

void Runtime::commit_if_due(TimePoint now) {
  if (!committer_.is_due(now)) return;
  for (const auto& [partition, offset] : holdings_.finished())
    committer_.advance(partition, offset);
  note_commits(committer_.send(now));
}

void Runtime::watch_finish_line(FinishLine& line, const Offsets& processed, TimePoint now) {
  holdings_.flush_at(line.unfinished_ends());
  for (const auto& [partition, offset] : processed) line.note_position(partition, offset);
  const bool shares_terminal = plan_.writes_to_stdout() && isatty(STDOUT_FILENO) == 1;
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
    const double rate = read / std::chrono::duration<double>{now - logged_at_}.count();
    log::info("so far: {}; reading {} a second", text, format_count(static_cast<uint64_t>(rate)));
  }
  logged_at_ = now;
  logged_totals_ = std::move(current);
}

Totals Runtime::totals() {
  Totals totals = lanes_.totals();
  totals.retries += workers_.callers().retries();
  totals.failed_commits = committer_.failures();
  totals.offset_resets = source_->resets();
  return totals;
}

}  // namespace penstock
