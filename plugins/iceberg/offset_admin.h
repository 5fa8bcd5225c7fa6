#pragma once

#include "iceberg/table.h"
#include "sink/gaps.h"

// The three functions of `OffsetStore`, over all of a sink's tables. Blocking, and throws what
// `guarded` catches.
namespace penstock::iceberg {

// With a template, each is the highest of all tables and of the group's commit.
[[nodiscard]] Offsets read_offsets(Warehouse& warehouse, const std::vector<Partition>& partitions,
                                   Deadline deadline);
void move_offsets(Warehouse& warehouse, const Offsets& offsets, Deadline deadline);
// Empty with a template, whose replay writer reads each table's own.
[[nodiscard]] std::optional<GapList> read_gaps(Warehouse& warehouse, const Partition& partition,
                                               Offset first, Offset last, Deadline deadline);

}  // namespace penstock::iceberg
