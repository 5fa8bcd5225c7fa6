#pragma once

#include <atomic>
#include <string_view>

#include "base/clock.h"

namespace penstock::kafka {

// Tells from librdkafka's debug log when a member rejoins its group, so that its commits can wait.
// Thread-safe.
class JoinWatch {
 public:
  // Takes a line of the facility CGRPJOINSTATE.
  void on_state_change(std::string_view line, TimePoint now) {
    if (line.contains("-> wait-join") || line.contains("-> wait-metadata") ||
        line.contains("-> wait-sync")) {
      joining_until_ = TimePoint::max();
    } else if (line.contains("-> steady") || line.contains("-> wait-assign-call") ||
               line.contains("-> wait-unassign-call")) {
      joining_until_ = TimePoint{};
    } else {
      // The library asks to join within a second. If it does not, only a commit can tell the
      // member whether it is still in its group.
      joining_until_ = now + std::chrono::seconds{2};
    }
  }

  [[nodiscard]] bool is_joining(TimePoint now) const { return now < joining_until_.load(); }
  // Whether a request to join is under way. Later requests to the coordinator wait behind it.
  [[nodiscard]] bool has_asked() const { return joining_until_.load() == TimePoint::max(); }

 private:
  std::atomic<TimePoint> joining_until_{};
};

}  // namespace penstock::kafka
