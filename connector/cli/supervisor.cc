#include "cli/supervisor.h"

#include <unistd.h>

#include "base/network.h"
#include "base/resources.h"
#include "base/text.h"
#include "builtin_sinks.h"
#include "cli/commands.h"
#include "cli/process_log.h"
#include "cli/progress_bar.h"
#include "cli/requirements.h"
#include "cli/signals.h"
#include "kafka/consumer.h"
#include "repair/reload_check.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {
namespace {

Result<Plan> load_again(const std::string& file, const Plan& running) {
  if (file.empty()) return fail("this command has no file to read again");
  config::Problems problems;
  auto plan = load_plan(file, builtin_sinks(), process_log(), {}, problems);
  for (const std::string& line : problems.lines(process_log().secrets()))
    process_log().write(plan ? LogLevel::warn : LogLevel::error, line);
  if (!plan) return fail("{} has errors", file);
  if (const auto changes = changes_that_need_restart(running, *plan); !changes.empty())
    return fail("a change of {} needs a restart", join(changes, " or "));
  return std::move(*plan);
}

}  // namespace

Supervisor& Supervisor::start(std::string file) {
  static auto* const supervisor = new Supervisor{std::move(file)};
  watch_signals({.on_stop = std::bind_front(&Supervisor::on_stop_signal, supervisor),
                 .on_reload = std::bind_front(&Supervisor::on_reload_signal, supervisor)});
  return *supervisor;
}

void Supervisor::on_stop_signal(const char* name) {
  const std::scoped_lock lock{mutex_};
  if (!runtime_) {
    process_log().info("{}: stopping before anything is begun", name);
    exit_at_once(done);
  }
  limit_stop(plan_->shutdown_limit);
  process_log().info("{}: finishing what is begun, for up to {}", name,
                     format_duration(plan_->shutdown_limit));
  is_stopping_ = true;
  runtime_->request_stop();
}

void Supervisor::on_reload_signal() {
  const std::scoped_lock lock{mutex_};
  owes_reload_ = true;
  reload_owed_.notify_one();
}

void Supervisor::serve_reloads() {
  pthread_setname_np(pthread_self(), "reload");
  std::unique_lock lock{mutex_};
  for (;;) {
    reload_owed_.wait(lock, [this] { return owes_reload_ && runtime_ && !is_stopping_; });
    owes_reload_ = false;
    lock.unlock();
    reload();
    lock.lock();
  }
}

// A read from a FIFO or a dead file server cannot be interrupted, so it gets a thread that can be
// left behind.
Result<Plan> Supervisor::load_in_time() try {
  using namespace std::chrono_literals;
  constexpr size_t most_hung_loads = 4;
  std::erase_if(hung_loads_,
                [](const auto& load) { return load.wait_for(0s) == std::future_status::ready; });
  if (hung_loads_.size() == most_hung_loads)
    return fail("{} earlier reloads still wait for a file; restart instead", most_hung_loads);
  auto loaded = run_detached([this] { return load_again(file_, *plan_); });
  const Duration patience = std::max<Duration>(plan_->shutdown_limit, 5s);
  if (loaded.wait_for(patience) == std::future_status::ready) return loaded.get();
  hung_loads_.push_back(std::move(loaded));
  return fail("{}, or a file that it names, could not be read within {}", file_,
              format_duration(patience));
} catch (const std::exception& error) {
  return std::unexpected(error.what());
}

void Supervisor::reload() {
  process_log().info("SIGHUP: reading the pipeline file again");
  notifier_->tell("RELOADING=1");
  auto plan = load_in_time();
  auto fits = plan ? check_reload_requirements(*plan) : std::unexpected(plan.error());
  if (fits) fits = check_new_destinations(*status().plan, *plan);
  if (const std::scoped_lock lock{mutex_}; is_stopping_) return;
  notifier_->tell("READY=1");
  auto letters = fits ? open_dead_letter_topic(*plan) : std::unexpected(fits.error());
  if (!letters) {
    ++refused_reloads_;
    return process_log().error("not reloaded: {}. The pipeline runs on as it was", letters.error());
  }
  runtime_->request_reload(std::make_shared<const Plan>(std::move(*plan)), std::move(*letters));
}

void Supervisor::request_stop() {
  const std::scoped_lock lock{mutex_};
  is_stopping_ = true;
  if (runtime_) runtime_->request_stop();
}

Status Supervisor::status() const {
  const std::scoped_lock lock{mutex_};
  Status status = runtime_ ? runtime_->status() : Status{plan_};
  status.totals.refused_reloads += refused_reloads_;
  return status;
}

Result<> Supervisor::start_watching() {
  const admin::StatusSource source = [this] { return status(); };
  notifier_.emplace(source);
  lag_snapshots_.emplace(source, admin::snapshot_options());
  if (!plan_->admin) return {};
  auto listener = network::listen_on(plan_->admin->listen);
  if (!listener) {
    return fail("cannot listen on {}: {}; give each member an admin.listen of its own",
                plan_->admin->listen, listener.error());
  }
  process_log().info("the admin port is at http://{}/", network::address_of(*listener));
  admin_port_.emplace(std::move(*listener), source);
  return {};
}

int Supervisor::run(std::shared_ptr<const Plan> plan, std::unique_ptr<DeadLetterWriter> letters,
                    RunOptions options, Totals& totals) try {
  plan_ = std::move(plan);
  std::thread{[this] { serve_reloads(); }}.detach();
  std::vector<std::string> sinks;
  std::ranges::transform(plan_->delivery.sinks, std::back_inserter(sinks), &SinkPolicy::name);
  process_log().info(R"(penstock {} runs "{}": {} to {}, as group "{}")", PENSTOCK_VERSION,
                     plan_->name, join(plan_->source.topics, ", "), join(sinks, ", "),
                     plan_->source.group);
  if (const auto watching = start_watching(); !watching) {
    process_log().error("{}", watching.error());
    return failed_while_running;
  }
  auto source = kafka::connect_consumer(plan_->source);
  if (!source) {
    process_log().error("{}", source.error().message);
    return source.error().is_configuration ? wrong_usage : failed_while_running;
  }
  options.on_stopping = [this] {
    limit_stop(plan_->shutdown_limit);
    request_stop();
    notifier_->tell("STOPPING=1");
  };
  if (options.until_end) {
    options.on_progress = [this](EndOffsets::Progress progress) {
      // Records on the same terminal would overwrite the bar.
      if (isatty(STDOUT_FILENO) != 1 || !status().plan->writes_to_stdout())
        draw_progress_bar(progress);
    };
  }
  auto runtime =
      std::make_unique<Runtime>(plan_, std::move(*source), std::move(letters), std::move(options));
  notifier_->tell("READY=1");
  {
    const std::scoped_lock lock{mutex_};
    runtime_ = std::move(runtime);
    if (is_stopping_) runtime_->request_stop();
    reload_owed_.notify_one();
  }
  Outcome outcome = runtime_->run();
  erase_progress_bar();
  note_stopped();
  process_log().info("stopped: {}", to_string(outcome.totals));
  for (const std::string& failure : outcome.failures) process_log().error("{}", failure);
  totals = std::move(outcome.totals);
  return outcome.failures.empty() ? done : failed_while_running;
} catch (const std::exception& error) {
  process_log().error("{}", error.what());
  return failed_while_running;
}

}  // namespace penstock::cli
