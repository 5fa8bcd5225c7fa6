#pragma once

#include "postgres/rows.h"

namespace penstock::postgres {

// Finds the rows that a table refuses for their own values: by a column's type, NOT NULL or CHECK.
// Halving a batch would take several transactions for each. This picks suspects in a few queries,
// and then tries each suspect alone, so that every verdict and message is the server's own. What it
// does not find, such as a duplicate key, is left to halving.
//
// Call within a transaction, which it leaves as it was. Only for rows for which `needs_order` is
// false. Each failure's `item` is a row, and they are in ascending order.
[[nodiscard]] SinkResult<std::vector<Failure>> find_refused(Connection& connection,
                                                            const Target& target, const Rows& rows,
                                                            Deadline deadline);

// Decides which batches are worth `find_refused` before they are written.
class RefusalForecast {
 public:
  // A batch has been rejected. Returns whether it should be searched and written again.
  bool note_rejection(const Failure& failure);
  // Call once for each batch.
  bool expects_some();
  // The result of a search. With `comes_again`, the next batch is the rest of this one.
  void note_search(bool has_found, bool comes_again);

 private:
  int searches_left_ = 0;
  bool skips_next_ = false;
  bool follows_rejection_ = false;
  // A search has not explained a rejection, so it would only slow down the halving.
  int rejections_to_ignore_ = 0;
};

}  // namespace penstock::postgres
