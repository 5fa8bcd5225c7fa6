#pragma once

#include "delivery/history.h"
#include "delivery/processed_chunk.h"

namespace penstock {

// For a processed chunk that a reload has run through the steps again. Removes the items and
// rejections that the history has.
//
// Steps that ask a service or the clock may split or route a record otherwise this time. If a sink
// then no longer gets a part that it was waiting for, that part may be among those removed, so the
// record becomes a dead letter for that sink.
void leave_out_what_is_durable(const PartitionHistory& history, ProcessedChunk& chunk);

}  // namespace penstock
