#include "postgres/postgres_writer.h"

#include "postgres/statements.h"

namespace penstock::postgres {
namespace {

struct Session {
  Rows rows;
  Connection connection;
};

SinkResult<> copy_rows(Session& session, const Shape& shape, Deadline deadline) {
  // The server parses one block while the next is made.
  constexpr size_t block_size = 64 * KiB;
  const Rows& rows = session.rows;
  size_t next = 0;
  const auto next_block = [&](std::string& block) {
    while (next < rows.size() && block.size() < block_size)
      append_copy_row(block, rows[next++], shape);
    return next < rows.size();
  };
  return session.connection.copy(copy_sql(rows.table(), shape), next_block, deadline);
}

SinkResult<> write_rows(Session& session, Mode mode, Deadline deadline) {
  const Rows& rows = session.rows;
  if (rows.size() == 0) return {};
  if (mode == Mode::upsert) return session.connection.execute(upsert_statements(rows), deadline);
  const auto shape =
      mode == Mode::insert && rows.table().takes_copy ? common_shape(rows) : std::nullopt;
  if (shape) return copy_rows(session, *shape, deadline);
  return session.connection.execute(insert_statements(rows, mode == Mode::insert_ignore), deadline);
}

class PostgresWriter final : public Writer {
 public:
  explicit PostgresWriter(Target target) : target_(std::move(target)) {}

  SinkResult<> prepare(Deadline deadline) override {
    if (session_ && session_->connection.is_usable()) return {};
    session_.reset();
    auto table = read_table(target_, deadline);
    if (!table) return std::unexpected(table.error());
    auto rows = Rows::for_table(target_, std::move(*table));
    if (!rows) return std::unexpected(rows.error());
    auto connection = Connection::open(target_.connection);
    if (!connection) return std::unexpected(connection.error());
    session_ = std::make_unique<Session>(Session{std::move(*rows), std::move(*connection)});
    return {};
  }

  WriteResult write(Batch batch, Deadline deadline) override {
    if (auto ready = prepare(deadline); !ready) return std::unexpected(ready.error());
    Written written = session_->rows.load(batch);
    auto sent = write_rows(*session_, target_.mode, deadline);
    if (sent) return written;

    Failure& failure = sent.error();
    const Rows& rows = session_->rows;
    failure.item = failure.item && *failure.item < rows.size()
                       ? std::optional{rows.item_of(*failure.item)}
                       : std::nullopt;
    if (failure.verdict == Verdict::unavailable) session_.reset();
    return std::unexpected(std::move(failure));
  }

 private:
  const Target target_;
  std::unique_ptr<Session> session_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Target target) {
  return std::make_unique<PostgresWriter>(std::move(target));
}

}  // namespace penstock::postgres
