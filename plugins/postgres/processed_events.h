#pragma once

#include <string>

#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/selection.h"

namespace penstock::postgres {

// The table behind `deduplicate`: the ids of the events that one sink has written.
class ProcessedEvents {
 public:
  // The target must outlive this object.
  ProcessedEvents(const Target& target, std::string group)
      : target_(target), name_(target.processed_table.quoted()), group_(std::move(group)) {}

  // Call outside a transaction. From time to time it creates the table if that is missing, and
  // deletes old ids.
  SinkResult<> maintain(Connection& connection, Deadline deadline);

  // Call in the data's transaction. Stores the batch's ids, and returns the first item of each new
  // id.
  SinkResult<Selection> keep_new(Connection& connection, Batch batch, Deadline deadline);

 private:
  const Target& target_;
  std::string name_;
  std::string group_;
  TimePoint next_tending_;
};

}  // namespace penstock::postgres
