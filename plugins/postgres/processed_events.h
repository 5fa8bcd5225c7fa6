#pragma once

#include <string>

#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/selection.h"

namespace penstock::postgres {

// The table behind `deduplicate`: the ids of the events that one sink has written.
class ProcessedEvents {
 public:
  // The target must outlive it.
  ProcessedEvents(const Target& target, std::string group)
      : target_(target), name_(target.processed_table.quoted()), group_(std::move(group)) {}

  // Outside a transaction. Now and then it makes sure of the table, and deletes old ids.
  SinkResult<> maintain(Connection& connection, Deadline deadline);

  // In the data's transaction. Stores the batch's ids, and gives the first item of each new one.
  SinkResult<Selection> keep_new(Connection& connection, Batch batch, Deadline deadline);

 private:
  const Target& target_;
  std::string name_;
  std::string group_;
  TimePoint next_tending_;
};

}  // namespace penstock::postgres
