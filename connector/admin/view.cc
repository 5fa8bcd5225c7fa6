#include "admin/view.h"

#include "base/units.h"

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
  if (status.phase == Status::Phase::starting) return "not in the group yet";
  if (status.phase == Status::Phase::stopping) return "stopping";
  if (status.outages.empty()) return why_unhealthy();
  const auto& [destination, outage] = *status.outages.begin();
  return fmt::format(R"({} "{}" is unavailable)", destination.kind, destination.name);
}

}  // namespace penstock::admin
