#pragma once

#include <thread>

#include "admin/lag_watch.h"
#include "base/files.h"
#include "base/machine.h"

namespace penstock::admin {

// Tells systemd how the member fares, if it has asked. The watchdog is fed for as long as the
// consumer thread and the workers move, so also during a sink's outage, which no restart mends.
class Notifier {
 public:
  explicit Notifier(StatusSource status);

  // Such as `READY=1`. From any thread.
  void tell(std::string_view state) const;

 private:
  void run(const std::stop_token& stop) const;

  StatusSource status_;
  std::string address_ = environment("NOTIFY_SOCKET");
  Descriptor socket_;
  std::jthread thread_;
};

}  // namespace penstock::admin
