#pragma once

#include "postgres/statements.h"

namespace penstock::postgres {

// A batch on its way through COPY, within a transaction. A failure's `item` is a row.
class Copier {
 public:
  // From so many rows on, the ways that cost a few more round trips pay off.
  static constexpr size_t large_batch = 200;

  Copier(Connection& connection, const Rows& rows, Shape shape, Deadline deadline);

  // Writes all the rows, or fails the transaction.
  SinkResult<> write_all();
  // Writes all the rows or, if the server rejects one, none. Returns which.
  SinkResult<bool> try_all();
  // Writes all but those that the server rejects and names, which it returns. Each of them would
  // otherwise cost several transactions.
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
  // Where each row starts, and the last ends.
  std::vector<size_t> starts_;
  bool is_binary_ = false;
  std::string sql_;
};

}  // namespace penstock::postgres
