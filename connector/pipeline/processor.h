#pragma once

#include <memory>

#include "pipeline/router.h"
#include "pipeline/shaper.h"

namespace penstock {

// Takes records through a plan: decodes, transforms, routes and fills the sinks' slots. It never
// waits: a record that needs a service is put by, later ones are begun, and all come out in order.
// Each worker has its own, which must be made, used and destroyed on its thread.
class Processor {
 public:
  static constexpr size_t records_between_clock_reads = 32;

  // Reports Lua that does not compile; process() must then not be called. `services` may be null
  // if no record will need one.
  Processor(const Plan& plan, Services* services, config::Problems& problems);

  // The next parcel of a course that is not empty, or null if no record is finished yet. It stops
  // early once it has made or taken much, so that neither splits nor slow scripts hold anything up.
  std::unique_ptr<Parcel> process(Course& course);

  // Scripts have used up its memory: make a new one.
  [[nodiscard]] bool is_spent() const { return sandbox_.is_spent(); }
  [[nodiscard]] const std::string& modules_fingerprint() const {
    return sandbox_.modules_fingerprint();
  }

 private:
  // Returns the station that the hindmost journey is at.
  size_t resume(Course& course, Parcel& parcel);
  void start_more(Course& course, size_t limit, Parcel& parcel);
  void put_by(Journey& journey, Course& course);
  // Requires the first message of the course that is in no parcel.
  void finish(Journey& journey, Course& course, Parcel& parcel);
  // Also notes that there is more to do at once.
  bool should_stop(const Parcel& parcel, bool may_be_late);

  const Plan& plan_;
  Services* services_;
  Document document_;
  Sandbox sandbox_;
  Shaper shaper_;
  Router router_;
  // For the records that need not wait.
  Journey fresh_;
  Deadline deadline_;
  bool has_stopped_early_ = false;
};

}  // namespace penstock
