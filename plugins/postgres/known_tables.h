#pragma once

#include <map>
#include <string>
#include <vector>

#include "postgres/refused_rows.h"
#include "postgres/row_sender.h"
#include "sink/selection.h"

namespace penstock::postgres {

struct KnownTable {
  Rows rows;
  RowSender sender;
  RefusalForecast forecast;
  // The number of the last batch that used the table.
  uint64_t last_use = 0;
};

// The items of a batch that go to one table.
struct TableItems {
  // As the settings give it.
  std::string_view name;
  Selection items;
  // The items' positions in the batch.
  std::vector<size_t> places;
};

// Groups the batch by table. The groups are in the order of their first items.
[[nodiscard]] std::vector<TableItems> by_table(const Target& target, Batch batch);

// What one writer has learnt of its tables. The target must outlive it.
class KnownTables {
 public:
  explicit KnownTables(const Target& target) : target_(target) {}

  // Call outside a transaction. Reads the current definitions of the batch's tables, and where
  // allowed creates the tables or adds columns. A batch with more tables than a transaction should
  // lock is rejected whole, so that Delivery halves it.
  SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline);

  // Null if the table does not exist. Valid until the next `get_ready`.
  [[nodiscard]] KnownTable* find(std::string_view name);

 private:
  void forget_least_used();
  SinkResult<> forget_changed(Connection& connection, const std::vector<TableItems>& groups,
                              Deadline deadline);
  // Reads the tables that are not yet known. A table that does not exist stays unknown.
  SinkResult<> learn(const std::vector<TableItems>& groups, Deadline deadline);
  // Creates the table or adds columns where that is needed, and returns whether it did.
  SinkResult<bool> fit_table(Connection& connection, const std::string& name, Batch batch,
                             Deadline deadline);
  SinkResult<bool> define(Connection& connection, const std::string& name,
                          const std::vector<Statement>& statements, Deadline deadline);
  [[nodiscard]] std::unexpected<Failure> unfit(Failure failure, size_t item) const;

  const Target& target_;
  std::map<std::string, KnownTable, std::less<>> tables_;
  uint64_t batches_ = 0;
};

}  // namespace penstock::postgres
