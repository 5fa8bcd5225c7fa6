#include "admin/monitor.h"

namespace penstock::admin {

Monitor::Monitor(StatusSource status)
    : status_(std::move(status)),
      lag_watch_(status_, {.interval = [](const Plan& plan) { return plan.admin->lag_interval; },
                           .on_reading =
                               [this](const Plan&, LagReading reading) {
                                 note(std::move(reading));
                                 return Result<>{};
                               },
                           .purpose = "measure the lag"}) {}

void Monitor::note(LagReading reading) {
  constexpr size_t most_points = 360;
  const std::scoped_lock lock{mutex_};
  if (known_.history.size() == most_points) known_.history.pop_front();
  known_.history.push_back(
      {reading.at, kafka::total_records(reading.lags), kafka::highest_age(reading.lags)});
  known_.reading = std::move(reading);
}

View Monitor::view() const {
  std::unique_lock lock{mutex_};
  View view = known_;
  lock.unlock();
  view.status = status_();
  return view;
}

}  // namespace penstock::admin
