#include "cli/run/supervisor.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/process_log.h"
#include "cli/progress_bar.h"
#include "cli/signals.h"

namespace penstock::cli {

Supervisor& Supervisor::start(std::string file) {
  static auto* const supervisor = new Supervisor{std::move(file)};
  watch_signals({.on_stop = std::bind_front(&Supervisor::on_stop_signal, supervisor),
                 .on_reload = std::bind_front(&Supervisor::on_reload_signal, supervisor)});
  return *supervisor;
}

void Supervisor::on_stop_signal(const char* name) {
  const std::scoped_lock lock{mutex_};
  if (!is_connected_) {
    process_log().info("{}: stopping before anything is begun", name);
    exit_at_once(done);
  }
  limit_stop(plan_->shutdown_limit);
  process_log().info("{}: finishing what is begun, for up to {}", name,
                     format_duration(plan_->shutdown_limit));
  is_stopping_ = true;
  member_->request_stop();
}

void Supervisor::on_reload_signal() {
  const std::scoped_lock lock{mutex_};
  owes_reload_ = true;
  reload_owed_.notify_one();
}

void Supervisor::on_connected() {
  notifier_->tell("READY=1");
  const std::scoped_lock lock{mutex_};
  is_connected_ = true;
  reload_owed_.notify_one();
}

void Supervisor::serve_reloads() {
  pthread_setname_np(pthread_self(), "reload");
  PlanLoader loader{file_, process_log()};
  std::unique_lock lock{mutex_};
  for (;;) {
    reload_owed_.wait(lock, [this] { return owes_reload_ && is_connected_ && !is_stopping_; });
    owes_reload_ = false;
    lock.unlock();
    process_log().info("SIGHUP: reading the pipeline file again");
    notifier_->tell("RELOADING=1");
    auto request = read_again(loader);
    lock.lock();
    if (is_stopping_) return;
    lock.unlock();
    notifier_->tell("READY=1");
    request ? member_->request_reload(std::move(*request))
            : member_->refuse_reload(request.error());
    lock.lock();
  }
}

Result<Reloader::Request> Supervisor::read_again(PlanLoader& loader) {
  if (file_.empty()) return fail("this command has no file to read again");
  const auto loaded = loader.load(plan_->shutdown_limit);
  loader.log_problems(loaded);
  if (!loaded.plan) return std::unexpected(loaded.plan.error());
  if (const auto changes = changes_that_need_restart(*plan_, **loaded.plan); !changes.empty())
    return fail("a change of {} needs a restart", join(changes, " or "));
  return prepare_reload(*member_->status().plan, *loaded.plan);
}

void Supervisor::request_stop() {
  const std::scoped_lock lock{mutex_};
  is_stopping_ = true;
  if (member_) member_->request_stop();
}

int Supervisor::run(std::shared_ptr<const Plan> plan, std::unique_ptr<DeadLetterWriter> letters,
                    RunOptions options, Totals& totals) {
  plan_ = std::move(plan);
  {
    auto member = std::make_unique<Member>(plan_, true);
    const std::scoped_lock lock{mutex_};
    member_ = std::move(member);
    if (is_stopping_) member_->request_stop();
  }
  notifier_.emplace([this] { return member_->status(); });
  std::thread{[this] { serve_reloads(); }}.detach();
  options.on_stopping = [this] {
    limit_stop(plan_->shutdown_limit);
    request_stop();
    notifier_->tell("STOPPING=1");
  };
  if (options.until_end) {
    options.on_progress = [this](EndOffsets::Progress progress) {
      // Records on the same terminal would overwrite the bar.
      if (isatty(STDOUT_FILENO) != 1 || !member_->status().plan->writes_to_stdout())
        draw_progress_bar(progress);
    };
  }
  auto [status, outcome] = member_->run(std::move(letters), std::move(options),
                                        {.on_connected = [this] { on_connected(); },
                                         .on_stopped =
                                             [] {
                                               erase_progress_bar();
                                               note_stopped();
                                             }});
  totals = std::move(outcome.totals);
  return status;
}

}  // namespace penstock::cli
