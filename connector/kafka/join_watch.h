#pragma once

#include <atomic>
#include <string_view>

#include "base/clock.h"

namespace penstock::kafka {

// Tells when a member is rejoining its classic group, which librdkafka shows only in its debug log.
// Commits must wait meanwhile. Kafka would refuse them, and the library may then give up the whole
// assignment: always before 2.10, and since then if the refusal arrives between two attempts to
// join. Thread-safe.
class JoinWatch {
 public:
  // Takes a line of the facility CGRPJOINSTATE.
  void on_state_change(std::string_view line, TimePoint now) {
    metadata_overdue_at_ =
        line.contains("-> wait-metadata") ? now + std::chrono::seconds{5} : TimePoint::max();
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
  // Whether the join has waited so long for metadata that the request must have failed.
  [[nodiscard]] bool lacks_metadata(TimePoint now) const {
    return now >= metadata_overdue_at_.load();
  }

 private:
  std::atomic<TimePoint> metadata_overdue_at_{TimePoint::max()};
  std::atomic<TimePoint> joining_until_{};
};

}  // namespace penstock::kafka
