#pragma once

#include "postgres/rows.h"

namespace penstock::postgres {

// Writes rows to one table by the quickest method, which it chooses from how earlier batches went.
// Only for rows for which `needs_order` is false.
class RowSender {
 public:
  // Within a transaction. Returns the rows that were left out. Each failure's `item` is a row.
  SinkResult<std::vector<Failure>> send(Connection& connection, const Target& target,
                                        const Rows& rows, Deadline deadline);

 private:
  SinkResult<bool> copy_if_new(Connection& connection, const Rows& rows, Deadline deadline);

  // An upsert has worked, which shows that the key has its unique index.
  bool has_upserted_ = false;
  // The number of consecutive large batches whose keys were all new.
  int new_in_a_row_ = 0;
};

}  // namespace penstock::postgres
