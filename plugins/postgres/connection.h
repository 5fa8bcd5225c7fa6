#pragma once

#include <libpq-fe.h>

#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/handle.h"
#include "sink/failure.h"

namespace penstock::postgres {

struct Parameter {
  std::string data;
  bool is_null = false;
  // Else text, which must have no NUL.
  bool is_binary = false;
};

struct Statement {
  std::string sql;
  std::vector<Parameter> parameters;
};

// The write path, on libpq. No write waits past its deadline. Each write is one transaction, in
// UTC, and flushed to the server's log before it counts. No state outlives a transaction, so a
// pooler may stand in between.
class Connection {
 public:
  // Waits for as long as the string's `connect_timeout` says.
  static SinkResult<Connection> open(const std::string& connection_string);

  // Also notices that the server has hung up since the last write.
  [[nodiscard]] bool is_usable();

  // Sends them all before it reads an answer.
  SinkResult<> execute(const std::vector<Statement>& statements, Deadline deadline);

  // `next_block` appends rows in COPY's text format, and returns whether there are more.
  SinkResult<> copy(const std::string& sql, const std::function<bool(std::string&)>& next_block,
                    Deadline deadline);

 private:
  using Answer = Handle<PGresult, PQclear>;

  SinkResult<> wait(short events, Deadline deadline);
  SinkResult<> flush(Deadline deadline);
  // Null at the end of a query's answers.
  SinkResult<Answer> next_answer(Deadline deadline);
  // Reads up to an answer with status `last`, or else to the query's end. Returns the first error.
  SinkResult<> read_answers(std::optional<ExecStatusType> last, Deadline deadline);
  bool send(const Statement& statement);
  SinkResult<> send_rows(const std::function<bool(std::string&)>& next_block, Deadline deadline);
  SinkResult<> end_transaction(SinkResult<> outcome, Deadline deadline);
  std::unexpected<Failure> broken();

  Handle<PGconn, PQfinish> handle_;
};

}  // namespace penstock::postgres
