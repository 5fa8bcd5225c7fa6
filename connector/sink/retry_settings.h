#pragma once

#include "config/setting.h"

namespace penstock {

// A `retry` section.
struct RetrySettings {
  enum class AfterOutage : uint8_t { stop, dead_letter };
  enum class Scope : uint8_t {
    pipeline,
    own,  // of a sink or a look-up; a key that is not given comes from the pipeline's
  };

  void declare(config::Binder& bind, Scope scope);

  config::Setting<int> attempts;
  config::Setting<Duration> backoff;
  config::Setting<Duration> max_backoff;
  config::Setting<std::optional<Duration>> outage;
  config::Setting<AfterOutage> after_outage;
};

}  // namespace penstock
