#include "postgres/connection.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "postgres/errors.h"

namespace penstock::postgres {
namespace {

// The server gives up a little before we do, so that its answer says why.
std::string transaction_settings(Deadline deadline) {
  return fmt::format(
      "SELECT set_config('TimeZone', 'UTC', true), set_config('statement_timeout', '{}', true), "
      "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', "
      "'on', true) END",
      milliseconds_until(deadline) / 10 * 9 + 1);
}

Failure failure_of(const PGresult* answer) {
  const auto field = [answer](int code) -> std::string_view {
    const char* text = PQresultErrorField(answer, code);
    return text != nullptr ? text : "";
  };
  if (field(PG_DIAG_SQLSTATE).empty()) return connection_failure(PQresultErrorMessage(answer));
  return server_failure({field(PG_DIAG_SQLSTATE), field(PG_DIAG_MESSAGE_PRIMARY),
                         field(PG_DIAG_MESSAGE_DETAIL), field(PG_DIAG_CONTEXT)});
}

bool is_ready(int socket, short events, int timeout_ms) {
  pollfd waiting{.fd = socket, .events = events};
  return poll(&waiting, 1, timeout_ms) > 0;
}

}  // namespace

SinkResult<Connection> Connection::open(const std::string& connection_string) {
  Connection connection;
  connection.handle_.reset(PQconnectdb(connection_string.c_str()));
  PGconn* handle = connection.handle_.get();
  if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0)
    return connection.broken();
  // By default a trigger's notices would go to standard error as they are.
  PQsetNoticeReceiver(handle, [](void*, const PGresult*) {}, nullptr);
  return connection;
}

std::unexpected<Failure> Connection::broken() {
  Failure failure = connection_failure(PQerrorMessage(handle_.get()));
  handle_.reset();
  return std::unexpected(std::move(failure));
}

bool Connection::is_usable() {
  // An idle server speaks only to say goodbye.
  return handle_ && PQstatus(handle_.get()) == CONNECTION_OK &&
         !is_ready(PQsocket(handle_.get()), POLLIN, 0);
}

SinkResult<> Connection::wait(short events, Deadline deadline) {
  if (PQstatus(handle_.get()) != CONNECTION_OK) return broken();
  while (!is_ready(PQsocket(handle_.get()), events, milliseconds_until(deadline))) {
    if (Clock::now() < deadline) continue;
    handle_.reset();
    return std::unexpected(Failure{Verdict::transient, "postgres_timeout",
                                   R"(Postgres did not answer within "timeout")"});
  }
  if (PQconsumeInput(handle_.get()) == 0) return broken();
  return {};
}

SinkResult<> Connection::flush(Deadline deadline) {
  for (int left = PQflush(handle_.get()); left != 0; left = PQflush(handle_.get())) {
    if (left < 0) return broken();
    if (auto waited = wait(POLLIN | POLLOUT, deadline); !waited) return waited;
  }
  return {};
}

SinkResult<Connection::Answer> Connection::next_answer(Deadline deadline) {
  while (PQisBusy(handle_.get()) != 0) {
    if (auto waited = wait(POLLIN, deadline); !waited) return std::unexpected(waited.error());
  }
  return Answer{PQgetResult(handle_.get())};
}

SinkResult<> Connection::read_answers(std::optional<ExecStatusType> last, Deadline deadline) {
  SinkResult<> outcome = flush(deadline);
  while (handle_) {
    const auto answer = next_answer(deadline);
    if (!answer) return outcome ? std::unexpected(answer.error()) : outcome;
    if (!*answer && PQstatus(handle_.get()) != CONNECTION_OK) return outcome ? broken() : outcome;
    // In a pipeline, a null answer stands between the statements.
    if (!*answer && last == PGRES_PIPELINE_SYNC) continue;
    const ExecStatusType status = PQresultStatus(answer->get());
    if (!*answer || status == last) break;
    if (status == PGRES_FATAL_ERROR && outcome)
      outcome = std::unexpected(failure_of(answer->get()));
  }
  return outcome;
}

SinkResult<> Connection::end_transaction(SinkResult<> outcome, Deadline deadline) {
  if (!handle_ || PQtransactionStatus(handle_.get()) == PQTRANS_IDLE) return outcome;
  if (PQsendQuery(handle_.get(), "ROLLBACK") == 0 || !read_answers(std::nullopt, deadline))
    handle_.reset();
  if (outcome) return std::unexpected(connection_failure("Postgres did not confirm the commit"));
  return outcome;
}

bool Connection::send(const Statement& statement) {
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
  for (const Parameter& parameter : statement.parameters) {
    values.push_back(parameter.is_null ? nullptr : parameter.data.c_str());
    lengths.push_back(static_cast<int>(parameter.data.size()));
    formats.push_back(parameter.is_binary ? 1 : 0);
  }
  return PQsendQueryParams(handle_.get(), statement.sql.c_str(), static_cast<int>(values.size()),
                           nullptr, values.data(), lengths.data(), formats.data(), 0) != 0;
}

SinkResult<> Connection::execute(const std::vector<Statement>& statements, Deadline deadline) {
  const bool is_sent =
      PQenterPipelineMode(handle_.get()) != 0 && send({"BEGIN"}) &&
      send({transaction_settings(deadline)}) &&
      std::ranges::all_of(statements, [this](const Statement& each) { return send(each); }) &&
      send({"COMMIT"}) && PQpipelineSync(handle_.get()) != 0;
  if (!is_sent) return broken();
  auto outcome = read_answers(PGRES_PIPELINE_SYNC, deadline);
  if (handle_ && PQexitPipelineMode(handle_.get()) == 0) handle_.reset();
  return end_transaction(std::move(outcome), deadline);
}

SinkResult<> Connection::send_rows(const std::function<bool(std::string&)>& next_block,
                                   Deadline deadline) {
  std::string block;
  for (bool has_more = true; has_more;) {
    block.clear();
    has_more = next_block(block);
    // libpq refuses once it has seen the server's error, which the answers then give.
    if (PQputCopyData(handle_.get(), block.data(), static_cast<int>(block.size())) != 1) {
      PQputCopyEnd(handle_.get(), "the rows could not be sent");
      return {};
    }
    if (auto flushed = flush(deadline); !flushed) return flushed;
  }
  PQputCopyEnd(handle_.get(), nullptr);
  return {};
}

SinkResult<> Connection::copy(const std::string& sql,
                              const std::function<bool(std::string&)>& next_block,
                              Deadline deadline) {
  const std::string script =
      fmt::format("BEGIN; {}; {}; COMMIT", transaction_settings(deadline), sql);
  if (PQsendQuery(handle_.get(), script.c_str()) == 0) return broken();
  auto outcome = read_answers(PGRES_COPY_IN, deadline);
  if (outcome) outcome = send_rows(next_block, deadline);
  if (outcome) outcome = read_answers(std::nullopt, deadline);
  return end_transaction(std::move(outcome), deadline);
}

}  // namespace penstock::postgres
