#pragma once

#include "base/files.h"
#include "postgres/statements.h"

namespace penstock::postgres {

// Writes one batch with COPY, within the caller's transaction. A failure's `item` is a row.
class Copier {
 public:
  Copier(Connection& connection, const Rows& rows, Shape shape, Deadline deadline);

  // Writes all the rows, or fails the transaction.
  SinkResult<> write_all();
  // Writes all the rows or, if the server rejects one, none. Returns whether it wrote them.
  SinkResult<bool> try_all();
  // Writes all rows but those that the server rejects by line number, and returns those. Finding
  // each by halving the batch would cost several transactions.
  SinkResult<std::vector<Failure>> sift();

 private:
  bool encode_binary();
  void encode_text();
  // `before` is SQL to run first.
  SinkResult<> copy(std::string_view before, size_t first, size_t end);
  SinkResult<> confirm_types();

  Connection& connection_;
  const Rows& rows_;
  Shape shape_;
  Deadline deadline_;
  std::string data_;
  // Where each row starts in `data_`, and then where the last row ends.
  std::vector<size_t> starts_;
  bool is_binary_ = false;
  std::string sql_;
};

}  // namespace penstock::postgres
