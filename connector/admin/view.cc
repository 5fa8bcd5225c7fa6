#include "admin/view.h"

#include "base/units.h"
#include "http_client/http_client.h"

namespace penstock::admin {

const kafka::Lag* View::lag_of(const Partition& partition) const {
  const auto found = std::ranges::lower_bound(reading.lags, partition, {}, &kafka::Lag::partition);
  return found != reading.lags.end() && found->partition == partition ? &*found : nullptr;
}

std::string View::why_unhealthy() const {
  const auto silence = std::chrono::floor<Duration>(Clock::now() - status.taken_at);
  constexpr Duration stuck_after = std::chrono::minutes{1};
  if (silence < stuck_after) return status.worker_overdue < stuck_after ? "" : "a worker is stuck";
  return "the consumer thread has been stuck for " + format_span(silence);
}

std::string View::why_unready() const {
  if (status.has_ended()) return status.failure.empty() ? "stopped" : status.failure;
  if (status.phase == Status::Phase::starting) return "not in the group yet";
  if (status.phase == Status::Phase::stopping) return "stopping";
  if (status.outages.empty()) return why_unhealthy();
  const auto& [destination, outage] = *status.outages.begin();
  return fmt::format(R"({} "{}" is unavailable)", destination.kind, destination.name);
}

View::Condition View::condition() const {
  using enum Status::Phase;
  if (!why_unhealthy().empty()) return Condition::stuck;
  if (status.has_ended())
    return status.phase == stopped ? Condition::stopped : Condition::restarting;
  if (status.rejected_in_a_row >= fewest_rejections_in_a_row) return Condition::rejecting;
  if (!status.outages.empty()) return Condition::outage;
  return status.phase == starting    ? Condition::starting
         : status.phase == stopping  ? Condition::stopping
         : status.phase == reloading ? Condition::reloading
                                     : Condition::running;
}

std::string View::problem() const {
  const Condition now = condition();
  if (now != Condition::rejecting) return now == Condition::stuck ? why_unhealthy() : why_unready();
  return fmt::format("the last {} records have become dead letters",
                     format_count(status.rejected_in_a_row));
}

std::string View::relative_url() const {
  std::string url = "pipelines/";
  http::append_percent_encoded(url, status.plan->name);
  return url + '/';
}

}  // namespace penstock::admin
