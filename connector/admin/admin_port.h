#pragma once

#include <mutex>

#include "admin/http_server.h"
#include "admin/view.h"

namespace penstock::admin {

// Serves the metrics, the probes, the status and the page. It only reads what the runtime has
// published, so no request can delay the pipeline.
class AdminPort {
 public:
  AdminPort(Descriptor listener, StatusSource status);

 private:
  void note(LagReading reading);
  [[nodiscard]] View view() const;
  [[nodiscard]] Response answer(std::string_view path) const;

  StatusSource status_;
  mutable std::mutex mutex_;
  // Its `status` is unset: view() fills that in for each request.
  View known_{.started_at = wall_time()};
  LagWatch lag_watch_;
  HttpServer server_;
};

}  // namespace penstock::admin
