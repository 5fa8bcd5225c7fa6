#pragma once

#include "iceberg/target.h"
#include "sink/sink.h"
#include "staging/shared_publisher.h"
#include "staging/spool.h"

namespace penstock::iceberg {

// With a fixed `table`, a partition's checkpoint is the one in that table. With a template, each
// table has its own and skips what lies below it, and the sink's starts at the group's commit. The
// same holds until a table is created from its first records.
[[nodiscard]] std::unique_ptr<SharedPublisher> make_publisher(Target target, SinkContext context,
                                                              std::shared_ptr<Spool> spool,
                                                              size_t row_group_memory);

// Commits each batch at once, and leaves offsets and fences alone.
[[nodiscard]] std::unique_ptr<Writer> make_replay_writer(Target target, SinkContext context);

}  // namespace penstock::iceberg
