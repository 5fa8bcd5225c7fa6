#include "postgres/row_sender.h"

#include "base/files.h"
#include "postgres/copier.h"
#include "postgres/row_groups.h"

namespace penstock::postgres {

// If none of the keys is in the table, as in a backfill, an upsert is an insert, and COPY does that
// in a third of the time. A COPY that hits a stored key puts an error in the server's log, so the
// keys are looked up first until a few batches in a row had only new ones.
SinkResult<bool> RowSender::copy_if_new(Connection& connection, const Rows& rows,
                                        Deadline deadline) {
  constexpr int trusted = 3;
  const int streak = std::exchange(new_in_a_row_, 0);
  auto groups = upsert_groups(rows);
  if (groups.size() > 1 || groups.front().shape.empty()) return false;
  if (streak < trusted) {
    auto found = connection.run({any_stored_query(rows)}, deadline);
    if (!found) found.error().item.reset();
    if (!found) return std::unexpected(std::move(found.error()));
    if (found->front().rows() > 0) return false;
  }
  auto copied = Copier{connection, rows, std::move(groups.front().shape), deadline}.try_all();
  if (copied && *copied) new_in_a_row_ = std::min(streak + 1, trusted);
  return copied;
}

SinkResult<std::vector<Failure>> RowSender::send(Connection& connection, const Target& target,
                                                 const Rows& rows, Deadline deadline) {
  if (rows.size() == 0) return {};
  const bool is_large = rows.size() >= large_batch;
  const bool may_copy = rows.table().takes_copy && !rows.is_delete(0);
  if (auto shape = may_copy && target.mode == Mode::insert ? common_shape(rows) : std::nullopt) {
    Copier copier{connection, rows, std::move(*shape), deadline};
    if (is_large && target.may_leave_rows_out()) return copier.sift();
    if (const auto written = copier.write_all(); !written) return std::unexpected(written.error());
    return {};
  }
  if (may_copy && is_large && has_upserted_) {
    const auto copied = copy_if_new(connection, rows, deadline);
    if (!copied) return std::unexpected(copied.error());
    if (*copied) return {};
  }
  auto sent = connection.run(bulk_statements(rows, target), [](const QueryResult&) {}, deadline);
  if (!sent) {
    sent.error().item.reset();
    return std::unexpected(std::move(sent.error()));
  }
  has_upserted_ |= target.mode == Mode::upsert && !rows.is_delete(0);
  return {};
}

}  // namespace penstock::postgres
