#pragma once

#include <vector>

#include "postgres/catalogue.h"

// A batch must act as its records would if each were a transaction of its own. Where the database
// could tell the difference, the batch becomes statements in the order of its records.
namespace penstock::postgres {

struct TableUse {
  const Table* table = nullptr;
  bool has_deletes = false;
};

// Whether the database could tell if the rows for these tables were regrouped and sent in bulk.
[[nodiscard]] bool needs_order(const std::vector<TableUse>& uses, Mode mode);

// Whether two items go into one transaction however small the batches are.
[[nodiscard]] bool commit_together(const Target& target, const Item& one, const Item& other);

// A statement that writes the batch's items from `first` to `last`.
struct ItemStatement {
  Statement statement;
  size_t first = 0;
  size_t last = 0;
};

// Runs the statements within the caller's transaction, and checks deferred constraints wherever a
// record ends. A failure's `item` is the batch's item at fault, if that is known.
[[nodiscard]] SinkResult<> run_in_order(Connection& connection, const Target& target, Batch batch,
                                        std::vector<ItemStatement> statements, Deadline deadline);

}  // namespace penstock::postgres
