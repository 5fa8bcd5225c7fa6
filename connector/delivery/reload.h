#pragma once

#include "base/result.h"
#include "delivery/partition_state.h"

// Carries a partition from one plan's delivery to the next one's. Only delivery/ uses it.
namespace penstock {

// The assignment with which `next` goes on where the partition is. Requires that the partition has
// no write in flight. Fails, with the cause and the remedy, if that could lose or repeat a record.
[[nodiscard]] Result<Assignment> carry_over(const PartitionState& state,
                                            const DeliveryPolicy& current,
                                            const DeliveryPolicy& next);

}  // namespace penstock
