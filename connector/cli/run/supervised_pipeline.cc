#include "cli/run/supervised_pipeline.h"

#include "base/text.h"
#include "cli/process_log.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {

using namespace std::chrono_literals;

SupervisedPipeline::SupervisedPipeline(std::string file, Options options)
    : file_(std::move(file)),
      options_(options),
      log_(log_output()),
      loader_(file_, log_),
      ended_{.phase = Status::Phase::starting, .started_at = wall_time()} {
  set_name(std::filesystem::path{file_}.stem());
}

std::shared_ptr<const Plan> SupervisedPipeline::plan() const {
  const std::scoped_lock lock{mutex_};
  return plan_;
}

void SupervisedPipeline::set_name(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  if (plan_) return;
  ended_.plan = std::make_shared<const Plan>(Plan{.log = log_,
                                                  .name = name,
                                                  .source = {.log = log_},
                                                  .delivery = {.dead_letters_enabled = false}});
  log_.set_pipeline(name);
  log_.configure(LogLevel::info, process_log().format());
}

void SupervisedPipeline::start_after(std::shared_ptr<const SupervisedPipeline> other) {
  const std::scoped_lock lock{mutex_};
  predecessors_.push_back(std::move(other));
}

void SupervisedPipeline::await_predecessors() {
  std::unique_lock lock{mutex_};
  const auto others = std::exchange(predecessors_, {});
  lock.unlock();
  for (const auto& other : others) {
    if (other->has_let_go()) continue;
    log_.info("waiting for the pipeline of {} to stop", other->file());
    const Deadline deadline = Clock::now() + other->plan()->shutdown_limit + 1s;
    while (!other->has_let_go() && Clock::now() < deadline) std::this_thread::sleep_for(20ms);
  }
}

void SupervisedPipeline::start_at_once(std::shared_ptr<const Plan> next) {
  if (!plan_) std::thread{[self = shared_from_this()] { self->run(); }}.detach();
  plan_ = std::move(next);
  start_at_ = Clock::now();
  backoff_ = 0s;
  changed_.notify_one();
}

SupervisedPipeline::Change SupervisedPipeline::apply(const std::shared_ptr<const Plan>& next) {
  std::unique_lock lock{mutex_};
  if (is_closed_) return Change::unchanged;
  if (!member_ || start_at_) {
    start_at_once(next);
    return Change::started;
  }
  // The two differ while a reload is waiting, and after the runtime has refused one.
  const auto running = member_->status().plan;
  if (next->fingerprint == plan_->fingerprint && next->fingerprint == running->fingerprint)
    return Change::unchanged;
  auto changes = changes_that_need_restart(*running, *next);
  // A reload keeps the consumer, which has read them already.
  if (changes.empty() && next->source_tls_fingerprint != running->source_tls_fingerprint)
    changes.emplace_back("the files of source.tls");
  if (!changes.empty()) {
    log_.info("restarting, for the change of {}", join(changes, " and "));
    member_->request_stop();
    start_at_once(next);
    return Change::restarted;
  }
  lock.unlock();
  auto request = prepare_reload(*running, next);
  if (!request) {
    refuse(request.error());
    return Change::refused;
  }
  lock.lock();
  if (!member_) {
    start_at_once(next);
    return Change::started;
  }
  plan_ = next;
  member_->request_reload(std::move(*request));
  return Change::reloaded;
}

void SupervisedPipeline::refuse(const std::string& reason) {
  const std::scoped_lock lock{mutex_};
  if (member_) return member_->refuse_reload(reason);
  if (start_at_) return log_.error("not reloaded: {}. The pipeline restarts as it was", reason);
  log_.error("not started: {}", reason);
  ended_.phase = Status::Phase::stopped;
  ended_.failure = log_.secrets().shown(reason);
}

void SupervisedPipeline::close() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(is_closed_, true)) return;
  awaits_stop_ = member_ && member_->request_stop();
  exit_status_ = done;
  changed_.notify_one();
}

bool SupervisedPipeline::is_active() const {
  const std::scoped_lock lock{mutex_};
  return is_closed_ ? awaits_stop_ : member_ || start_at_;
}

bool SupervisedPipeline::has_let_go() const {
  const std::scoped_lock lock{mutex_};
  return !member_ && !let_go_by_;
}

ExitStatus SupervisedPipeline::exit_status() const {
  const std::scoped_lock lock{mutex_};
  return exit_status_;
}

admin::View SupervisedPipeline::view() const {
  const std::scoped_lock lock{mutex_};
  admin::View view = member_ ? member_->view() : admin::View{ended_};
  // A member that does not end then counts as a consumer thread that is stuck.
  if (!member_) view.status.taken_at = std::min(Clock::now(), let_go_by_.value_or(Deadline::max()));
  view.status.restarts = ended_.restarts;
  return view;
}

Member::End SupervisedPipeline::run_member(Member& member, const Plan& plan) const {
  auto letters = open_dead_letter_topic(plan);
  if (letters) return member.run(std::move(*letters), {.until_end = options_.until_end}, {});
  log_.error("{}", letters.error());
  return {wrong_usage, {{letters.error()}}};
}

void SupervisedPipeline::note_end(Member::End end, Duration lasted) {
  constexpr Duration longest_backoff = 60s;
  const Status last = member_->status();
  ended_ = {.plan = last.plan,
            .phase = start_at_ ? Status::Phase::starting : Status::Phase::stopped,
            .totals = std::move(end.outcome.totals),
            .rejected_in_a_row = last.rejected_in_a_row,
            .started_at = last.started_at,
            .failure = end.outcome.failures.empty()
                           ? ""
                           : log_.secrets().shown(end.outcome.failures.front()),
            .restarts = ended_.restarts};
  if (!is_closed_ || awaits_stop_) exit_status_ = end.status;
  awaits_stop_ = false;
  if (is_closed_ || start_at_ || options_.until_end) return;
  if (end.status == wrong_usage || end.outcome.has_reached_stop_after)
    return log_.warn("a restart would not help; correct the cause, and send SIGHUP");
  backoff_ =
      lasted > longest_backoff ? 1s : std::clamp<Duration>(2 * backoff_, 1s, longest_backoff);
  start_at_ = Clock::now() + backoff_;
  ended_.phase = Status::Phase::restarting;
  log_.warn("restarting in {}", format_duration(backoff_));
}

void SupervisedPipeline::run() {
  pthread_setname_np(pthread_self(), "consumer");
  std::unique_lock lock{mutex_};
  while (!is_closed_) {
    const TimePoint now = Clock::now();
    if (now < start_at_.value_or(TimePoint::max())) {
      changed_.wait_until(lock, start_at_.value_or(now + forever));
      continue;
    }
    if (!predecessors_.empty()) {
      lock.unlock();
      await_predecessors();
      lock.lock();
      continue;
    }
    start_at_.reset();
    ended_.restarts += ended_.phase == Status::Phase::restarting ? 1 : 0;
    const auto plan = plan_;
    log_.set_pipeline(plan->name);
    log_.configure(plan->log_level, plan->log_format);
    member_ = std::make_unique<Member>(plan, options_.opens_port);
    Member& member = *member_;
    lock.unlock();
    Member::End end = run_member(member, *plan);
    lock.lock();
    note_end(std::move(end), std::chrono::floor<Duration>(Clock::now() - now));
    // The next member must not meet this one's writes, locks or port.
    auto old = std::move(member_);
    let_go_by_ = Clock::now() +
                 std::ranges::max(ended_.plan->delivery.sinks, {}, &SinkPolicy::timeout).timeout;
    lock.unlock();
    old.reset();
    lock.lock();
    let_go_by_.reset();
  }
}

}  // namespace penstock::cli
