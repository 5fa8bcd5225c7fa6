#pragma once

#include <memory>

#include "delivery/job.h"
#include "sink/sink.h"
#include "sink/write_once.h"

namespace penstock {

// One lane's writer, of either kind.
class LaneWriter {
 public:
  LaneWriter(Sink::AnyWriter writer, const SinkContext& context);

  SinkResult<> prepare(Deadline deadline);
  // An exception becomes a fatal failure.
  WriteResult write(Job& job, Deadline deadline);

 private:
  Sink::AnyWriter writer_;
  LogCheck check_logs_;
};

}  // namespace penstock
