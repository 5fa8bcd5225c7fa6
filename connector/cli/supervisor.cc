#include "cli/supervisor.h"

#include <sys/time.h>

#include <csignal>

#include "base/network.h"
#include "base/text.h"
#include "builtin_sinks.h"
#include "cli/commands.h"
#include "kafka/consumer.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {
namespace {

// The runtime keeps the limit itself, unless one of its calls into a library hangs.
void set_alarm(Duration limit) {
  const int64_t millis = limit.count() + 250;
  const itimerval timer{.it_value = {.tv_sec = millis / 1000, .tv_usec = millis % 1000 * 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

Result<Plan> load_again(const std::string& file, const Plan& running) {
  if (file.empty()) return fail("this command has no file to read again");
  config::Problems problems;
  auto plan = load_plan(file, builtin_sinks(), {}, problems);
  for (const std::string& line : problems.lines())
    log::write(plan ? log::Level::warn : log::Level::error, line);
  if (!plan) return fail("{} has errors", file);
  if (const auto changes = changes_that_need_restart(running, *plan); !changes.empty())
    return fail("a change of {} needs a restart", join(changes, " or "));
  return std::move(*plan);
}

}  // namespace

Supervisor::Supervisor(std::shared_ptr<const Plan> plan, std::string file)
    : plan_(std::move(plan)), file_(std::move(file)) {
  raise_descriptor_limit();
  watch_signals({SIGTERM, SIGINT, SIGHUP, SIGALRM}, std::bind_front(&Supervisor::on_signal, this));
}

void Supervisor::on_signal(int signal) {
  if (signal == SIGHUP) return reload();
  const std::scoped_lock lock{mutex_};
  if (signal == SIGALRM || std::exchange(is_signalled_, true)) {
    log::error(
        "{}: exiting at once. Nothing is lost, but records since the last commit will repeat",
        signal == SIGALRM ? "the stop has outlasted limits.shutdown" : "a second signal");
    std::_Exit(failed_while_running);
  }
  log::info("{}: finishing what is begun, for up to {}", signal == SIGINT ? "SIGINT" : "SIGTERM",
            format_duration(plan_->shutdown_limit));
  if (!runtime_) std::_Exit(done);
  runtime_->request_stop();
  set_alarm(plan_->shutdown_limit);
}

void Supervisor::reload() {
  {
    const std::scoped_lock lock{mutex_};
    owes_reload_ = !runtime_;
    if (owes_reload_) return;
  }
  log::info("SIGHUP: reading the pipeline file again");
  notifier_->tell("RELOADING=1");
  auto plan = load_again(file_, *plan_);
  notifier_->tell("READY=1");
  auto letters = plan ? open_dead_letter_topic(*plan) : std::unexpected(plan.error());
  if (!letters) {
    ++refused_reloads_;
    return log::error("not reloaded: {}. The pipeline runs on as it was", letters.error());
  }
  runtime_->request_reload(std::make_shared<const Plan>(std::move(*plan)), std::move(*letters));
}

void Supervisor::request_stop() {
  const std::scoped_lock lock{mutex_};
  stop_requested_ = true;
  if (runtime_) runtime_->request_stop();
}

Status Supervisor::status() const {
  const std::scoped_lock lock{mutex_};
  Status status = runtime_ ? runtime_->status() : Status{plan_};
  status.totals.refused_reloads = refused_reloads_;
  return status;
}

Result<> Supervisor::start_watching() {
  const admin::StatusSource source = [this] { return status(); };
  notifier_.emplace(source);
  lag_snapshots_.emplace(source, admin::snapshot_orders());
  if (!plan_->admin) return {};
  auto listener = network::listen_on(plan_->admin->listen);
  if (!listener) {
    return fail("cannot listen on {}: {}; give each member an admin.listen of its own",
                plan_->admin->listen, listener.error());
  }
  log::info("the admin port is at http://{}/", network::address_of(*listener));
  admin_port_.emplace(std::move(*listener), source);
  return {};
}

int Supervisor::run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options, Totals& totals) {
  std::vector<std::string> sinks;
  std::ranges::transform(plan_->delivery.sinks, std::back_inserter(sinks), &SinkPolicy::name);
  log::info(R"(penstock {} runs "{}": {} to {}, as group "{}")", PENSTOCK_VERSION, plan_->name,
            join(plan_->source.topics, ", "), join(sinks, ", "), plan_->source.group);
  if (const auto watching = start_watching(); !watching) {
    log::error("{}", watching.error());
    return failed_while_running;
  }
  auto source = kafka::connect_consumer(plan_->source);
  if (!source) {
    log::error("{}", source.error().message);
    return source.error().is_configuration ? wrong_usage : failed_while_running;
  }
  options.on_stopping = [this] {
    set_alarm(plan_->shutdown_limit);
    notifier_->tell("STOPPING=1");
  };
  {
    const std::scoped_lock lock{mutex_};
    runtime_ = std::make_unique<Runtime>(plan_, std::move(*source), std::move(letters),
                                         std::move(options));
    if (stop_requested_) runtime_->request_stop();
    if (owes_reload_) kill(getpid(), SIGHUP);
  }
  notifier_->tell("READY=1");
  Outcome outcome = runtime_->run();
  set_alarm(forever);
  log::info("stopped: {}", to_string(outcome.totals));
  for (const std::string& failure : outcome.failures) log::error("{}", failure);
  totals = std::move(outcome.totals);
  return outcome.failures.empty() ? done : failed_while_running;
}

}  // namespace penstock::cli
