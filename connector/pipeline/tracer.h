#pragma once

#include "pipeline/plan.h"

namespace penstock {

// Is shown a message's records as they pass through a processor, which must get one message at a
// time.
class Tracer {
 public:
  // `records` have left `step`, which is one of the pipeline's if `sink` is null. A null step is
  // decoding, or a record's arrival at the sink. Unless `has_applied`, its `when` or its rule for
  // tombstones passed them by.
  virtual void on_step(const SinkPlan* sink, const StepPlan* step, bool has_applied,
                       std::span<const Record> records, Document& document) = 0;

 protected:
  ~Tracer() = default;
};

}  // namespace penstock
