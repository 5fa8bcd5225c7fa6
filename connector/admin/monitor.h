#pragma once

#include <mutex>

#include "admin/view.h"

namespace penstock::admin {

// Measures one member's lag, and keeps its history. Requires a plan with `admin`. Thread-safe.
class Monitor {
 public:
  explicit Monitor(StatusSource status);

  [[nodiscard]] View view() const;

 private:
  void note(LagReading reading);

  StatusSource status_;
  mutable std::mutex mutex_;
  // Its `status` is unset: view() fills that in.
  View known_;
  LagWatch lag_watch_;
};

}  // namespace penstock::admin
