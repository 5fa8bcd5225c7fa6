#include "admin/admin_port.h"

#include "admin/metrics.h"
#include "admin/status_report.h"
#include "status_page.h"

namespace penstock::admin {
namespace {

Response probe(const std::string& problem) {
  return problem.empty() ? Response{.body = "ok\n"}
                         : Response{.status = 503, .body = problem + '\n'};
}

}  // namespace

AdminPort::AdminPort(Descriptor listener, StatusSource status)
    : status_(std::move(status)),
      lag_watch_(status_, {.interval = [](const Plan& plan) { return plan.admin->lag_interval; },
                           .on_reading =
                               [this](const Plan&, LagReading reading) {
                                 note(std::move(reading));
                                 return Result<>{};
                               },
                           .purpose = "measure the lag"}),
      server_(std::move(listener), std::bind_front(&AdminPort::answer, this)) {}

void AdminPort::note(LagReading reading) {
  constexpr size_t most_points = 360;
  const std::scoped_lock lock{mutex_};
  if (known_.history.size() == most_points) known_.history.pop_front();
  known_.history.push_back(
      {reading.at, kafka::total_records(reading.lags), kafka::highest_age(reading.lags)});
  known_.reading = std::move(reading);
}

View AdminPort::view() const {
  std::unique_lock lock{mutex_};
  View view = known_;
  lock.unlock();
  view.status = status_();
  return view;
}

Response AdminPort::answer(std::string_view path) const {
  if (path == "/metrics")
    return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = to_metrics(view())};
  if (path == "/healthz") return probe(view().why_unhealthy());
  if (path == "/readyz") return probe(view().why_unready());
  if (path == "/status") return {.type = "application/json", .body = to_json(view()) + '\n'};
  if (path == "/") return {.type = "text/html; charset=utf-8", .body = embedded::status_page};
  return {.status = 404,
          .body = "not found; the paths are /, /metrics, /healthz, /readyz and /status\n"};
}

}  // namespace penstock::admin
