#pragma once

#include <memory>

#include "postgres/connection.h"
#include "postgres/target.h"

namespace penstock::postgres {

// Gets a batch's data into the database, within a transaction that is the caller's.
class Loader {
 public:
  virtual ~Loader() = default;

  // Outside the transaction: learns, and where allowed changes, what the batch goes into. With an
  // empty batch it checks what can be checked.
  virtual SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline) = 0;

  // Requires a batch, or a part of one, that it is ready for.
  virtual WriteResult load(Connection& connection, Batch batch, Deadline deadline) = 0;

  // After a failed load and its rollback. May add to the message. Returns whether what it had
  // learnt was out of date, so that the failure says nothing.
  virtual bool look_into(Connection& connection, Failure& failure, Deadline deadline) = 0;
};

[[nodiscard]] Failure missing_table(const Target& target, const std::string& name);

// The target must outlive them.
[[nodiscard]] std::unique_ptr<Loader> make_table_loader(const Target& target);
[[nodiscard]] std::unique_ptr<Loader> make_sql_loader(const Target& target);

}  // namespace penstock::postgres
