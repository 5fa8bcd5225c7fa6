#pragma once

#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/selection.h"

namespace penstock::postgres {

// The table of the replayed items that one exactly-once sink has. These items lie below the sink's
// checkpoints, so the checkpoints cannot detect a duplicate.
class ReplayedItems {
 public:
  ReplayedItems(const Target& target, std::string group)
      : name_(target.replayed_table.quoted()),
        group_(std::move(group)),
        sink_(target.sink_name),
        log_(target.log) {}

  // Outside a transaction.
  SinkResult<> ensure(Connection& connection, Deadline deadline) const;

  // Call in the data's transaction. Stores the keys of the batch's items, and returns the new
  // items.
  SinkResult<Selection> keep_new(Connection& connection, Batch batch, Deadline deadline) const;

  [[nodiscard]] Statement forgetting(const Partition& partition, Offset from) const;

 private:
  std::string name_;
  std::string group_;
  std::string sink_;
  Logger log_;
};

}  // namespace penstock::postgres
