#pragma once

#include <memory>

#include "postgres/catalogue.h"
#include "postgres/target.h"
#include "sink/sink_context.h"

namespace penstock::postgres {

// Writes a batch's data to the database, within the caller's transaction.
class Loader {
 public:
  virtual ~Loader() = default;

  // Call before the transaction. Reads the definition of the batch's tables or of the statement,
  // and changes tables where allowed. With an empty batch it checks what can be checked.
  virtual SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline) = 0;

  // Requires the batch that `get_ready` was called with, or some of its items.
  virtual WriteResult load(Connection& connection, Batch batch, Deadline deadline) = 0;

  // Call after a failed load and its rollback. May add to the failure's message. Returns true if
  // the batch should be loaded again: a table has changed since `get_ready`, or the next load will
  // look for the refused rows.
  virtual bool look_into(Connection& connection, Failure& failure, Deadline deadline) = 0;

  // As of the last `get_ready`, by its name in the settings. Null if it does not exist.
  [[nodiscard]] virtual const Table* find_table(std::string_view /*name*/) { return nullptr; }
};

// Fails a whole batch for these items of it. Requires at least one, and each must name its item.
[[nodiscard]] Failure refusal_of(Batch batch, const std::vector<Failure>& rejections);

[[nodiscard]] Failure missing_table(const Target& target, const std::string& name);

// The target must outlive the loader.
[[nodiscard]] std::unique_ptr<Loader> make_table_loader(const Target& target);
[[nodiscard]] std::unique_ptr<Loader> make_sql_loader(const Target& target);
// For a target that has children.
[[nodiscard]] std::unique_ptr<Loader> make_children_loader(const Target& target);
// Applies the batch's truncates, and hands the other items to `rows`.
[[nodiscard]] std::unique_ptr<Loader> make_truncating_loader(const Target& target,
                                                             const SinkContext& context,
                                                             std::unique_ptr<Loader> rows);

}  // namespace penstock::postgres
