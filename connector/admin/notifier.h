#pragma once

#include <thread>

#include "admin/lag_watch.h"
#include "base/files.h"
#include "base/machine.h"

namespace penstock::admin {

// Reports the member's status to systemd, if NOTIFY_SOCKET is set. It pings the watchdog while the
// consumer thread and the workers make progress. That includes a sink's outage, which a restart
// does not fix.
class Notifier {
 public:
  explicit Notifier(StatusSource status);

  // Sends a state such as `READY=1`. Thread-safe.
  void tell(std::string_view state) const;

 private:
  void run(const std::stop_token& stop) const;

  StatusSource status_;
  std::string address_ = environment("NOTIFY_SOCKET");
  Descriptor socket_;
  std::jthread thread_;
};

}  // namespace penstock::admin
