#pragma once

#include "checks/lag_report.h"

namespace penstock {

// Of `--max-lag` and `--max-age`.
struct LagLimits {
  // Fails with the limit that is exceeded.
  [[nodiscard]] Result<> check(const LagReport& report) const;

  std::optional<int64_t> max_lag;
  std::optional<Duration> max_age;
};

}  // namespace penstock
