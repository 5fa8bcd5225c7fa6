#pragma once

#include <memory>

#include "delivery/job.h"
#include "sink/sink.h"
#include "sink/write_once.h"

namespace penstock {

// One lane's writer, of either kind.
class LaneWriter {
 public:
  LaneWriter(const Sink& sink, const SinkContext& context);

  SinkResult<> prepare(Deadline deadline);
  // An exception becomes a fatal failure.
  WriteResult write(Job& job, Deadline deadline);

 private:
  std::unique_ptr<Writer> plain_;
  std::unique_ptr<CheckpointWriter> with_checkpoints_;
  LogCheck check_logs_;
};

}  // namespace penstock
