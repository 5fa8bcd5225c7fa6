#include "postgres/connection.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "postgres/binary_values.h"
#include "postgres/errors.h"

namespace penstock::postgres {
namespace {

// The statement timeout is a little before the deadline, so that the server's error says why. The
// lock timeout is much shorter, since a wait for a lock would otherwise look like a slow record.
Statement transaction_settings(Deadline deadline) {
  const int left = milliseconds_until(deadline);
  return {
      "SELECT set_config('TimeZone', 'UTC', true), set_config('statement_timeout', $1, true), "
      "set_config('idle_in_transaction_session_timeout', $1, true), "
      "CASE WHEN current_setting('lock_timeout')::interval NOT BETWEEN '1ms' AND "
      "$2::text::interval "
      "THEN set_config('lock_timeout', $2, true) END, "
      "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', "
      "'on', true) END",
      {{std::to_string(left / 10 * 9 + 1)}, {fmt::format("{}ms", left / 3 + 1)}}};
}

// Parameters as libpq takes them.
struct Bound {
  explicit Bound(const std::vector<Parameter>& parameters)
      : count(static_cast<int>(parameters.size())) {
    for (const Parameter& parameter : parameters) {
      values.push_back(parameter.is_null ? nullptr : parameter.data.c_str());
      lengths.push_back(static_cast<int>(parameter.data.size()));
      formats.push_back(parameter.is_binary ? 1 : 0);
    }
  }

  int count;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

// A statement that repeats the one before it is not parsed and planned again.
bool send_all(PGconn* handle, std::span<const Statement> statements) {
  const std::string* parsed = nullptr;
  return std::ranges::all_of(statements, [&](const Statement& each) {
    const Bound bound{each.parameters};
    if (parsed != nullptr && *parsed == each.sql) {
      return PQsendQueryPrepared(handle, "", bound.count, bound.values.data(), bound.lengths.data(),
                                 bound.formats.data(), 0) != 0;
    }
    parsed = &each.sql;
    return PQsendQueryParams(handle, each.sql.c_str(), bound.count, nullptr, bound.values.data(),
                             bound.lengths.data(), bound.formats.data(), 0) != 0;
  });
}

bool send_one(PGconn* handle, const Statement& statement) {
  return send_all(handle, {&statement, 1});
}

void ignore_answer(const QueryResult& /*answer*/) {}

Failure failure_of(const PGresult* answer) {
  const auto field = [answer](int code) -> std::string_view {
    const char* text = PQresultErrorField(answer, code);
    return text != nullptr ? text : "";
  };
  if (field(PG_DIAG_SQLSTATE).empty()) return connection_failure(PQresultErrorMessage(answer));
  return server_failure({field(PG_DIAG_SQLSTATE), field(PG_DIAG_MESSAGE_PRIMARY),
                         field(PG_DIAG_MESSAGE_DETAIL), field(PG_DIAG_CONTEXT),
                         field(PG_DIAG_MESSAGE_HINT), field(PG_DIAG_SOURCE_FUNCTION)});
}

bool is_ready(int socket, short events, int timeout_ms) {
  pollfd waiting{.fd = socket, .events = events};
  return poll(&waiting, 1, timeout_ms) > 0;
}

}  // namespace

TextArray::TextArray(size_t size, Oid type) {
  // Dimensions, whether it may have nulls, the element type, the length and the first index.
  for (const size_t field : {size_t{1}, size_t{1}, size_t{type}, size, size_t{1}})
    append_big_endian(data_, static_cast<uint32_t>(field));
}

void TextArray::add(std::optional<std::string_view> text) {
  append_big_endian(data_, text ? static_cast<int32_t>(text->size()) : -1);
  data_ += text.value_or("");
}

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
  // The server sends data on an idle connection only when it closes it.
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

SinkResult<QueryResult> Connection::next_answer(Deadline deadline) {
  while (PQisBusy(handle_.get()) != 0) {
    if (auto waited = wait(POLLIN, deadline); !waited) return std::unexpected(waited.error());
  }
  return QueryResult{PQgetResult(handle_.get())};
}

SinkResult<> Connection::read_answers(std::optional<ExecStatusType> last, const OnAnswer& on_answer,
                                      Deadline deadline) {
  SinkResult<> outcome = flush(deadline);
  while (handle_) {
    auto answer = next_answer(deadline);
    if (!answer) return outcome ? std::unexpected(answer.error()) : outcome;
    const PGresult* result = answer->get();
    if (result == nullptr && PQstatus(handle_.get()) != CONNECTION_OK)
      return outcome ? broken() : outcome;
    // In a pipeline, a null answer stands between the statements.
    if (result == nullptr && last == PGRES_PIPELINE_SYNC) continue;
    const ExecStatusType status = PQresultStatus(result);
    if (result == nullptr || status == last) break;
    if (status == PGRES_FATAL_ERROR && outcome) outcome = std::unexpected(failure_of(result));
    if (outcome) on_answer(std::move(*answer));
  }
  return outcome;
}

SinkResult<> Connection::pipeline(const std::function<bool(PGconn*)>& send,
                                  const OnAnswer& on_answer, Deadline deadline) {
  if (PQenterPipelineMode(handle_.get()) == 0 || !send(handle_.get()) ||
      PQpipelineSync(handle_.get()) == 0)
    return broken();
  auto outcome = read_answers(PGRES_PIPELINE_SYNC, on_answer, deadline);
  if (handle_ && PQexitPipelineMode(handle_.get()) == 0) handle_.reset();
  return outcome;
}

SinkResult<> Connection::run(const std::vector<Statement>& statements, const OnAnswer& on_answer,
                             Deadline deadline) {
  size_t answered = 0;
  const auto count = [&](QueryResult answer) {
    ++answered;
    on_answer(std::move(answer));
  };
  auto outcome =
      pipeline([&](PGconn* handle) { return send_all(handle, statements); }, count, deadline);
  if (!outcome)
    outcome.error().item = answered < statements.size() ? std::optional{answered} : std::nullopt;
  return outcome;
}

SinkResult<std::vector<QueryResult>> Connection::run(const std::vector<Statement>& statements,
                                                     Deadline deadline) {
  std::vector<QueryResult> answers;
  auto outcome =
      run(statements, [&](QueryResult answer) { answers.push_back(std::move(answer)); }, deadline);
  if (!outcome) return std::unexpected(std::move(outcome.error()));
  return answers;
}

SinkResult<std::vector<std::optional<Failure>>> Connection::try_each(
    std::span<const Statement> statements, const OnAnswer& on_answer, Deadline deadline) {
  PGconn* handle = handle_.get();
  // After an error, the server skips everything up to the next sync.
  bool is_sent = PQenterPipelineMode(handle) != 0 && send_one(handle, {"SAVEPOINT trial"});
  for (const Statement& each : statements) {
    is_sent = is_sent && send_one(handle, each) && PQpipelineSync(handle) != 0 &&
              send_one(handle, {"ROLLBACK TO trial"});
  }
  if (!is_sent || !send_one(handle, {"RELEASE trial"}) || PQpipelineSync(handle) == 0)
    return broken();
  std::vector<std::optional<Failure>> rejections(statements.size());
  std::optional<Failure> other;
  for (size_t i = 0; i <= statements.size() && handle_; ++i) {
    auto outcome = read_answers(PGRES_PIPELINE_SYNC, on_answer, deadline);
    if (outcome) continue;
    outcome.error().item.reset();
    if (handle_ && i < statements.size() && outcome.error().verdict == Verdict::rejected) {
      rejections[i] = std::move(outcome.error());
    } else if (!other) {
      other = std::move(outcome.error());
    }
  }
  if (handle_ && PQexitPipelineMode(handle) == 0) return broken();
  if (other) return std::unexpected(std::move(*other));
  return rejections;
}

SinkResult<std::vector<Oid>> Connection::parameter_types(const std::string& sql,
                                                         Deadline deadline) {
  // Parsing locks the tables. Without the timeouts, each try would leave a session waiting.
  const auto send = [&](PGconn* handle) {
    return send_one(handle, transaction_settings(deadline)) &&
           PQsendPrepare(handle, "", sql.c_str(), 0, nullptr) != 0 &&
           PQsendDescribePrepared(handle, "") != 0;
  };
  std::vector<Oid> types;
  const auto read = [&](const QueryResult& answer) {
    for (int i = 0; i < PQnparams(answer.get()); ++i) types.push_back(PQparamtype(answer.get(), i));
  };
  if (auto described = pipeline(send, read, deadline); !described)
    return std::unexpected(described.error());
  return types;
}

SinkResult<> Connection::begin(Deadline deadline, std::string_view mode) {
  const auto begun =
      run({{fmt::format("BEGIN {}", mode)}, transaction_settings(deadline)}, deadline);
  if (!begun) return std::unexpected(as_outage(begun.error()));
  return {};
}

SinkResult<> Connection::commit(Deadline deadline) {
  auto committed = run({{"COMMIT"}}, deadline);
  if (committed) return {};
  committed.error().item.reset();
  // Without an answer the records may well be stored, and must not be blamed.
  return std::unexpected(handle_ ? committed.error() : as_outage(committed.error()));
}

void Connection::roll_back(Deadline deadline) {
  if (!handle_ || PQtransactionStatus(handle_.get()) == PQTRANS_IDLE) return;
  if (!run({{"ROLLBACK"}}, deadline)) handle_.reset();
}

SinkResult<std::vector<QueryResult>> Connection::transact(const std::vector<Statement>& statements,
                                                          Deadline deadline) {
  if (auto begun = begin(deadline); !begun) return std::unexpected(begun.error());
  auto answers = run(statements, deadline);
  if (!answers) {
    roll_back(deadline);
  } else if (auto committed = commit(deadline); !committed) {
    return std::unexpected(committed.error());
  }
  return answers;
}

SinkResult<> Connection::send_rows(const std::function<bool(std::string&)>& next_block,
                                   Deadline deadline) {
  std::string block;
  for (bool has_more = true; has_more;) {
    block.clear();
    has_more = next_block(block);
    // libpq refuses more data once it has seen the server's error. The caller then reads that error
    // from the answers.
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
  if (PQsendQuery(handle_.get(), sql.c_str()) == 0) return broken();
  auto outcome = read_answers(PGRES_COPY_IN, ignore_answer, deadline);
  if (outcome) outcome = send_rows(next_block, deadline);
  if (outcome) outcome = read_answers(std::nullopt, ignore_answer, deadline);
  return outcome;
}

}  // namespace penstock::postgres
