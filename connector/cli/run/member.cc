#include "cli/run/member.h"

#include "admin/routes.h"
#include "base/network.h"
#include "base/text.h"
#include "cli/requirements.h"
#include "kafka/consumer.h"
#include "repair/reload_check.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {

Member::Member(std::shared_ptr<const Plan> plan, bool opens_port)
    : plan_(std::move(plan)), opens_port_(opens_port) {
  if (plan_->admin) monitor_.emplace([this] { return status(); });
  prepare_snapshots(*plan_);
}

void Member::prepare_snapshots(const Plan& plan) {
  if (plan.lag_snapshots && !lag_snapshots_)
    lag_snapshots_.emplace([this] { return status(); }, admin::snapshot_options());
}

Result<> Member::open_port() {
  if (!plan_->admin || !opens_port_) return {};
  auto listener = open_admin_port(plan_->admin->listen, plan_->log);
  if (!listener) return std::unexpected(std::move(listener.error()));
  port_.emplace(std::move(*listener),
                [this](std::string_view path) { return admin::answer_for_one(path, view()); });
  return {};
}

Member::End Member::run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options,
                        const Hooks& hooks) {
  std::vector<std::string> sinks;
  std::ranges::transform(plan_->delivery.sinks, std::back_inserter(sinks), &SinkPolicy::name);
  plan_->log.info(R"(penstock {} runs "{}": {} to {}, as group "{}")", PENSTOCK_VERSION,
                  plan_->name, join(plan_->source.topics, ", "), join(sinks, ", "),
                  plan_->source.group);
  End end = connect_and_run(std::move(letters), std::move(options), hooks);
  for (const std::string& failure : end.outcome.failures) plan_->log.error("{}", failure);
  return end;
}

Member::End Member::connect_and_run(std::unique_ptr<DeadLetterWriter> letters, RunOptions options,
                                    const Hooks& hooks) try {
  if (const auto opened = open_port(); !opened) return {failed_while_running, {{opened.error()}}};
  auto source = kafka::connect_consumer(plan_->source);
  if (!source) {
    return {source.error().is_configuration ? wrong_usage : failed_while_running,
            {{source.error().message}}};
  }
  auto runtime =
      std::make_unique<Runtime>(plan_, std::move(*source), std::move(letters), std::move(options));
  {
    const std::scoped_lock lock{mutex_};
    runtime_ = std::move(runtime);
    if (is_stopping_) runtime_->request_stop();
    if (auto [plan, its_letters] = std::move(early_reload_); plan)
      runtime_->request_reload(std::move(plan), std::move(its_letters));
  }
  if (hooks.on_connected) hooks.on_connected();
  Outcome outcome = runtime_->run();
  if (hooks.on_stopped) hooks.on_stopped();
  plan_->log.info("stopped: {}", to_string(outcome.totals));
  const ExitStatus status = outcome.failures.empty() ? done : failed_while_running;
  return {status, std::move(outcome)};
} catch (const std::exception& error) {
  return {failed_while_running, {{error.what()}}};
}

bool Member::request_stop() {
  const std::scoped_lock lock{mutex_};
  is_stopping_ = true;
  if (runtime_) runtime_->request_stop();
  return runtime_ != nullptr;
}

void Member::request_reload(Reloader::Request request) {
  prepare_snapshots(*request.plan);
  const std::scoped_lock lock{mutex_};
  if (runtime_)
    return runtime_->request_reload(std::move(request.plan), std::move(request.letters));
  early_reload_ = std::move(request);
}

void Member::refuse_reload(const std::string& reason) {
  ++refused_reloads_;
  plan_->log.error("not reloaded: {}. The pipeline runs on as it was", reason);
}

Status Member::status() const {
  const std::scoped_lock lock{mutex_};
  Status status = runtime_ ? runtime_->status() : Status{plan_};
  status.totals.refused_reloads += refused_reloads_;
  status.started_at = started_at_;
  return status;
}

admin::View Member::view() const { return monitor_ ? monitor_->view() : admin::View{status()}; }

Result<Reloader::Request> prepare_reload(const Plan& running, std::shared_ptr<const Plan> next) {
  auto fits = check_reload_requirements(*next);
  if (fits) fits = check_new_destinations(running, *next);
  auto letters = fits ? open_dead_letter_topic(*next) : std::unexpected(fits.error());
  if (!letters) return std::unexpected(std::move(letters.error()));
  return Reloader::Request{std::move(next), std::move(*letters)};
}

Result<Descriptor> open_admin_port(const std::string& address, const Logger& log) {
  auto listener = network::listen_on(address);
  if (!listener) {
    return fail("cannot listen on {}: {}; give each process an admin port of its own", address,
                listener.error());
  }
  log.info("the admin port is at http://{}/", network::address_of(*listener));
  return listener;
}

}  // namespace penstock::cli
