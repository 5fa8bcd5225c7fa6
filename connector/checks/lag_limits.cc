#include "checks/lag_limits.h"

#include "base/units.h"

namespace penstock {

Result<> LagLimits::check(const LagReport& report) const {
  if (max_lag && report.records > *max_lag)
    return fail("the lag is {}, above --max-lag {}", report.records, *max_lag);
  if (max_age && report.age > *max_age)
    return fail("the oldest record is {} old, above --max-age {}", format_span(report.age),
                format_duration(*max_age));
  return {};
}

}  // namespace penstock
