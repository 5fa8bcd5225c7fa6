#pragma once

#include <thread>

#include "admin/view.h"
#include "base/files.h"
#include "base/machine.h"

namespace penstock::admin {

// Reports the status of the process's pipelines to systemd, if NOTIFY_SOCKET is set. It pings the
// watchdog while the consumer threads and the workers make progress. That includes a sink's outage,
// which a restart does not fix.
class Notifier {
 public:
  // For a process that runs one pipeline.
  explicit Notifier(StatusSource status);
  // For one that runs many. Each counts as stuck only after a minute, since some pipeline or other
  // may always be waiting for a broker.
  explicit Notifier(std::function<std::vector<View>()> views);

  // Sends a state such as `READY=1`. Thread-safe.
  void tell(std::string_view state) const;

 private:
  struct Report {
    std::string line;
    bool is_alive = false;
  };

  void start(std::function<Report()> report);

  std::string address_ = environment("NOTIFY_SOCKET");
  Descriptor socket_;
  std::jthread thread_;
};

}  // namespace penstock::admin
