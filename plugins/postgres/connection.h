#pragma once

#include <libpq-fe.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/handle.h"
#include "sink/failure.h"

namespace penstock::postgres {

struct Parameter {
  std::string data;
  bool is_null = false;
  // If false, `data` is text, which must have no NUL.
  bool is_binary = false;
};

struct Statement {
  std::string sql;
  std::vector<Parameter> parameters;
};

// An array in the binary format, which needs no escaping. Its elements are text, unless they are
// given in the binary format of another type.
class TextArray {
 public:
  static constexpr Oid text_type = 25;

  explicit TextArray(size_t size, Oid type = text_type);
  // Call once for each element.
  void add(std::optional<std::string_view> text);
  [[nodiscard]] Parameter take() { return {std::move(data_), false, true}; }

 private:
  std::string data_;
};

// What one statement gave.
class QueryResult {
 public:
  explicit QueryResult(PGresult* result) : result_(result) {}
  [[nodiscard]] const PGresult* get() const { return result_.get(); }
  [[nodiscard]] int rows() const { return PQntuples(get()); }
  [[nodiscard]] bool is_null(int row, int column) const {
    return PQgetisnull(get(), row, column) == 1;
  }
  // Empty for NULL.
  [[nodiscard]] std::string_view text(int row, int column) const {
    return PQgetvalue(get(), row, column);
  }

 private:
  Handle<PGresult, PQclear> result_;
};

// A libpq connection, for writing. No call waits past its deadline. No session state outlives a
// transaction, so it works through a connection pooler.
class Connection {
 public:
  using OnAnswer = std::function<void(QueryResult)>;

  // Waits for as long as the string's `connect_timeout` says.
  static SinkResult<Connection> open(const std::string& connection_string);
  // Waits about as long as is left until the deadline, for each host in the string.
  static SinkResult<Connection> open(const std::string& connection_string, Deadline deadline) {
    return open(fmt::format("{} connect_timeout={}", connection_string,
                            1 + milliseconds_until(deadline) / 1000));
  }

  // Also notices that the server has hung up since the last write.
  [[nodiscard]] bool is_usable();

  // A transaction runs in UTC, ends by the deadline even if this process freezes, and is flushed to
  // the server's log before it counts.
  // `mode` is what follows BEGIN.
  SinkResult<> begin(Deadline deadline, std::string_view mode = "");
  SinkResult<> commit(Deadline deadline);
  // Call after any failure in a transaction.
  void roll_back(Deadline deadline);
  // Runs the statements as a transaction of their own.
  SinkResult<std::vector<QueryResult>> transact(const std::vector<Statement>& statements,
                                                Deadline deadline);

  // These two send all statements before they read an answer. A failure's `item` is the statement
  // at fault.
  SinkResult<std::vector<QueryResult>> run(const std::vector<Statement>& statements,
                                           Deadline deadline);
  SinkResult<> run(const std::vector<Statement>& statements, const OnAnswer& on_answer,
                   Deadline deadline);

  // Within a transaction. Runs each statement and undoes it, all in one round trip. Gives each
  // one's rejection, if it has one. Any other failure is the result.
  SinkResult<std::vector<std::optional<Failure>>> try_each(std::span<const Statement> statements,
                                                           const OnAnswer& on_answer,
                                                           Deadline deadline);

  // `next_block` appends COPY's data, and returns whether there are more.
  SinkResult<> copy(const std::string& sql, const std::function<bool(std::string&)>& next_block,
                    Deadline deadline);

  SinkResult<std::vector<Oid>> parameter_types(const std::string& sql, Deadline deadline);

 private:
  SinkResult<> wait(short events, Deadline deadline);
  SinkResult<> flush(Deadline deadline);
  // Null at the end of a query's answers.
  SinkResult<QueryResult> next_answer(Deadline deadline);
  // Reads up to an answer with status `last`, or else to the query's end. Returns the first error.
  SinkResult<> read_answers(std::optional<ExecStatusType> last, const OnAnswer& on_answer,
                            Deadline deadline);
  // `send` queues the commands, and returns whether it could.
  SinkResult<> pipeline(const std::function<bool(PGconn*)>& send, const OnAnswer& on_answer,
                        Deadline deadline);
  SinkResult<> send_rows(const std::function<bool(std::string&)>& next_block, Deadline deadline);
  std::unexpected<Failure> broken();

  Handle<PGconn, PQfinish> handle_;
};

}  // namespace penstock::postgres
