#include "cli/supervisor.h"

#include <sys/resource.h>
#include <sys/time.h>

#include <csignal>

#include "base/text.h"
#include "cli/commands.h"
#include "kafka/consumer.h"

namespace penstock::cli {
namespace {

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGALRM}) sigaddset(&signals, signal);
  return signals;
}

// The runtime keeps the limit itself, unless one of its calls into a library hangs.
void set_alarm(Duration limit) {
  const int64_t millis = limit.count() + 250;
  const itimerval timer{.it_value = {.tv_sec = millis / 1000, .tv_usec = millis % 1000 * 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// Each HTTP lane takes three descriptors, and the usual soft limit is 1,024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void exit_now(int status) {
  std::fflush(stdout);
  std::_Exit(status);
}

Supervisor::Supervisor(const Plan& plan) : plan_(plan) {
  raise_descriptor_limit();
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread{[this] { watch_signals(); }}.detach();
}

void Supervisor::watch_signals() {
  const sigset_t signals = watched_signals();
  for (bool is_first = true;; is_first = false) {
    int signal = 0;
    while (sigwait(&signals, &signal) == 0 && signal == SIGHUP) {
      log::warn("SIGHUP changes nothing; restart to apply a changed pipeline file");
    }
    if (signal == SIGALRM || !is_first) {
      log::error(
          "{}: exiting at once. Nothing is lost, but records since the last commit will repeat",
          signal == SIGALRM ? "the stop has outlasted limits.shutdown" : "a second signal");
      std::_Exit(failed_while_running);
    }
    log::info("{}: finishing what is begun, for up to {}", signal == SIGINT ? "SIGINT" : "SIGTERM",
              format_duration(plan_.shutdown_limit));
    const std::scoped_lock lock{mutex_};
    if (!runtime_) std::_Exit(done);
    runtime_->request_stop();
    set_alarm(plan_.shutdown_limit);
  }
}

void Supervisor::request_stop() {
  const std::scoped_lock lock{mutex_};
  stop_requested_ = true;
  if (runtime_) runtime_->request_stop();
}

int Supervisor::run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options, Totals& totals) {
  std::vector<std::string> sinks;
  std::ranges::transform(plan_.delivery.sinks, std::back_inserter(sinks), &SinkPolicy::name);
  log::info(R"(penstock {} runs "{}": {} to {}, as group "{}")", PENSTOCK_VERSION, plan_.name,
            join(plan_.source.topics, ", "), join(sinks, ", "), plan_.source.group);
  auto source = kafka::connect_consumer(plan_.source);
  if (!source) {
    log::error("{}", source.error().message);
    return source.error().is_configuration ? wrong_usage : failed_while_running;
  }
  options.on_stopping = [this] { set_alarm(plan_.shutdown_limit); };
  {
    const std::scoped_lock lock{mutex_};
    runtime_ = std::make_unique<Runtime>(plan_, std::move(*source), std::move(letters),
                                         std::move(options));
    if (stop_requested_) runtime_->request_stop();
  }
  Outcome outcome = runtime_->run();
  set_alarm(forever);
  log::info("stopped: {}", to_string(outcome.totals));
  for (const std::string& failure : outcome.failures) log::error("{}", failure);
  totals = std::move(outcome.totals);
  return outcome.failures.empty() ? done : failed_while_running;
}

}  // namespace penstock::cli
