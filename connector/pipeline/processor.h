#pragma once

#include <memory>

#include "pipeline/router.h"
#include "pipeline/step_runner.h"

namespace penstock {

// Takes records through a plan: decodes, transforms, routes and fills the sinks' slots. It never
// waits: a record that needs a service is suspended, later ones are begun, and all come out in
// order. Each worker has its own, which must be made, used and destroyed on its thread.
class Processor {
 public:
  static constexpr size_t records_between_clock_reads = 32;

  // Reports Lua that does not compile; process() must then not be called. `services` may be null
  // if no record will need one.
  Processor(const Plan& plan, Services* services, config::Problems& problems,
            Tracer* tracer = nullptr);

  // The next processed chunk of a backlog that is not empty, or null if no record is finished yet.
  // It stops early once it has made or taken much, so that neither splits nor slow scripts hold
  // anything up.
  std::unique_ptr<ProcessedChunk> process(PartitionBacklog& backlog);

  // Scripts have used up its memory: make a new one.
  [[nodiscard]] bool is_spent() const { return sandbox_.is_spent(); }
  [[nodiscard]] const std::string& modules_fingerprint() const {
    return sandbox_.modules_fingerprint();
  }

 private:
  // Returns the component that the least advanced pending message is at.
  size_t resume(PartitionBacklog& backlog, ProcessedChunk& processed_chunk);
  void start_more(PartitionBacklog& backlog, size_t limit, ProcessedChunk& processed_chunk);
  void suspend(PendingMessage& pending, PartitionBacklog& backlog);
  // Requires the first message of the backlog that is in no processed chunk.
  void finish(PendingMessage& pending, PartitionBacklog& backlog, ProcessedChunk& processed_chunk);
  // Also notes that there is more to do at once.
  bool should_stop(const ProcessedChunk& processed_chunk, bool may_be_late);

  const Plan& plan_;
  Services* services_;
  Document document_;
  Sandbox sandbox_;
  StepRunner step_runner_;
  Router router_;
  // For the records that need not wait.
  PendingMessage fresh_;
  Deadline deadline_;
  bool has_stopped_early_ = false;
};

}  // namespace penstock
