#include <algorithm>

#include "postgres/errors.h"
#include "postgres/known_tables.h"
#include "postgres/loader.h"
#include "postgres/record_order.h"
#include "postgres/statements.h"

namespace penstock::postgres {
namespace {

// An overflow that none of a row's values caused may be the fault of a column's sequence.
void look_into_overflow(Connection& connection, const Table& table, Failure& failure,
                        Deadline deadline) {
  const auto found = connection.run({outgrown_column_query(table)}, deadline);
  if (!found) {
    failure = as_outage(found.error());
  } else if (found->front().rows() > 0) {
    failure = as_outage(failure, fmt::format("the sequence of column {} of {} has outgrown the "
                                             "column's type; change the column to bigint",
                                             found->front().text(0, 0), table.name));
  }
}

bool has_sound_values(Connection& connection, const Rows& rows, Deadline deadline) {
  for (size_t row = 0; row < rows.size(); ++row) {
    if (!connection.run(probe_statements(rows, row), deadline)) return false;
  }
  return true;
}

class TableLoader final : public Loader {
 public:
  explicit TableLoader(const Target& target) : target_(target), tables_(target) {}

  SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline) override {
    failed_ = nullptr;
    forecast_ = nullptr;
    return tables_.get_ready(connection, batch, deadline);
  }

  WriteResult load(Connection& connection, Batch batch, Deadline deadline) override {
    forecast_ = nullptr;
    is_one_record_ = !batch.empty() && commit_together(target_, *batch.front(), *batch.back());
    auto groups = by_table(target_, batch);
    // A table that is yet to be created has nothing to delete.
    std::erase_if(groups,
                  [this](const auto& group) { return tables_.find(group.name) == nullptr; });
    std::vector<TableUse> uses;
    uses.reserve(groups.size());
    const auto deletes = [this](const Item* item) { return target_.deletes(*item); };
    for (const TableItems& group : groups)
      uses.push_back({&rows_of(group).table(), std::ranges::any_of(group.items.batch(), deletes)});
    return needs_order(uses, target_.mode) ? load_in_order(connection, batch, groups, deadline)
                                           : load_in_bulk(connection, groups, deadline);
  }

  bool look_into(Connection& connection, Failure& failure, Deadline deadline) override {
    const Rows* rows = std::exchange(failed_, nullptr);
    if (RefusalForecast* forecast = std::exchange(forecast_, nullptr);
        forecast != nullptr && failure.verdict == Verdict::rejected &&
        forecast->note_rejection(failure))
      return true;
    if (rows != nullptr && rows->size() > 1 && is_one_record_ && failure.type == "postgres_22003" &&
        has_sound_values(connection, *rows, deadline))
      look_into_overflow(connection, rows->table(), failure, deadline);
    // A rejected batch is only halved, and each half is checked anew.
    if (rows == nullptr ||
        (rows->size() > 1 && failure.verdict == Verdict::rejected && !failure.item))
      return false;
    if (const auto current = are_current(connection, {&rows->table()}, deadline);
        current && !current->front())
      return true;
    const bool is_about_value = failure.type.starts_with("postgres_22") ||
                                failure.type == "postgres_23514" ||
                                failure.type == "postgres_42601";
    if (rows->size() != 1 || failure.verdict != Verdict::rejected || !is_about_value ||
        failure.message.starts_with("column "))
      return false;
    const auto probed = connection.run(probe_statements(*rows, 0), deadline);
    if (!probed && probed.error().type == failure.type && probed.error().item)
      failure.message.insert(
          0, fmt::format("column {}: ", rows->table().columns.at(*probed.error().item).name));
    if (probed && failure.type == "postgres_22003")
      look_into_overflow(connection, rows->table(), failure, deadline);
    return false;
  }

  [[nodiscard]] const Table* find_table(std::string_view name) override {
    const KnownTable* known = tables_.find(name);
    return known != nullptr ? &known->rows.table() : nullptr;
  }

 private:
  Rows& rows_of(const TableItems& group) { return tables_.find(group.name)->rows; }

  WriteResult load_in_order(Connection& connection, Batch batch,
                            const std::vector<TableItems>& groups, Deadline deadline) {
    Written all;
    std::vector<ItemStatement> statements;
    for (const TableItems& group : groups) {
      Rows& rows = rows_of(group);
      failed_ = &rows;
      auto written = group.items.in_whole(rows.load(group.items.batch(), connection, deadline));
      if (!written) return written;
      all.add(std::move(*written));
      add_statements(batch, group, statements);
    }
    std::ranges::sort(statements, {}, &ItemStatement::first);
    auto ran = run_in_order(connection, target_, batch, std::move(statements), deadline);
    failed_ = nullptr;
    for (const TableItems& group : groups) {
      const bool has_failed =
          !ran &&
          (groups.size() == 1 ||
           (ran.error().item && std::ranges::binary_search(group.places, *ran.error().item)));
      if (has_failed) failed_ = &rows_of(group);
      if (!has_failed && target_.table_cell) rows_of(group).clear();
    }
    if (!ran) return std::unexpected(std::move(ran.error()));
    return all;
  }

  void add_statements(Batch batch, const TableItems& group,
                      std::vector<ItemStatement>& statements) {
    const Rows& rows = rows_of(group);
    const auto place = [&](size_t row) { return group.places[rows.item_of(row)]; };
    // Deferred constraints are checked between statements, so a statement that has a part of one
    // record must not have another record too.
    const auto is_part = [&](size_t row) {
      return target_.is_exactly_once && !batch[place(row)]->part.empty();
    };
    const auto may_follow = [&](size_t row) {
      return place(row) == place(row - 1) + 1 && !is_part(row) && !is_part(row - 1);
    };
    for (RowStatement& each : group_statements(rows, target_, ordered_groups(rows, may_follow)))
      statements.push_back(
          {std::move(each.statement), place(each.rows.front()), place(each.rows.back())});
  }

  WriteResult load_in_bulk(Connection& connection, const std::vector<TableItems>& groups,
                           Deadline deadline) {
    // Checks deferred constraints at once. At the commit, a row that a later row has replaced would
    // no longer be checked.
    if (std::ranges::any_of(groups, [this](const TableItems& group) {
          return rows_of(group).table().dependencies.has_deferred_constraint;
        })) {
      const auto set = connection.run({{"SET CONSTRAINTS ALL IMMEDIATE"}}, deadline);
      if (!set) return std::unexpected(as_outage(set.error()));
    }
    Written all;
    for (const TableItems& group : groups) {
      KnownTable& table = *tables_.find(group.name);
      auto written =
          group.items.in_whole(load_table(connection, table, group.items.batch(), deadline));
      if (!written) return written;
      if (target_.table_cell) table.rows.clear();
      all.add(std::move(*written));
    }
    return all;
  }

  WriteResult load_table(Connection& connection, KnownTable& table, Batch batch,
                         Deadline deadline) {
    Rows& rows = table.rows;
    Written all;
    for (size_t first = 0, end = 0; first < batch.size(); first = end) {
      // Only an upsert can sort writes and deletes by their keys.
      const auto goes_along = [&](const Item* item) {
        return target_.mode == Mode::upsert ||
               target_.deletes(*item) == target_.deletes(*batch[first]);
      };
      while (end < batch.size() && goes_along(batch[end])) ++end;
      failed_ = &rows;
      auto written = rows.load(batch.subspan(first, end - first), connection, deadline);
      if (!written) return written;
      const bool may_search = may_search_in(rows);
      const bool searches = may_search && table.forecast.expects_some();
      if (searches) {
        auto sorted =
            leave_out_refused(connection, table, batch.subspan(first), *written, deadline);
        if (!sorted) return std::unexpected(std::move(sorted.error()));
      }
      auto sent = table.sender.send(connection, target_, rows, deadline);
      if (!sent) {
        forecast_ = may_search && !searches ? &table.forecast : nullptr;
        auto& row = sent.error().item;
        row = row && *row < rows.size() ? std::optional{first + rows.item_of(*row)} : std::nullopt;
        return std::unexpected(std::move(sent.error()));
      }
      for (Failure& failure : *sent) {
        failure.item = rows.item_of(failure.item.value());
        written->failed.push_back(std::move(failure));
      }
      for (Failure& failure : written->failed)
        all.failed.emplace_back(std::move(failure)).item.value() += first;
      all.ignored_fields += written->ignored_fields;
    }
    failed_ = nullptr;
    return all;
  }

  // A parent and its children are refused together, and a few rows are soon halved.
  [[nodiscard]] bool may_search_in(const Rows& rows) const {
    constexpr size_t fewest_rows = 32;
    return rows.size() >= fewest_rows && !is_one_record_ && target_.children.empty() &&
           target_.parent_column_count == 0;
  }

  // Moves the refused rows to `written`. `items` are those that the rows were loaded from.
  SinkResult<> leave_out_refused(Connection& connection, KnownTable& table, Batch items,
                                 Written& written, Deadline deadline) {
    auto refused = find_refused(connection, target_, table.rows, deadline);
    if (!refused && !connection.is_usable()) return std::unexpected(std::move(refused.error()));
    // The search only saves time. If its failure matters, the write will have it too.
    if (!refused) refused.emplace();
    // Stored offsets and event ids must not cover them, so the rest would be written in vain.
    const bool fails_whole = target_.is_exactly_once || target_.id_cell;
    table.forecast.note_search(!refused->empty(), fails_whole);
    if (refused->empty()) return {};
    std::vector<size_t> left_out;
    for (Failure& failure : *refused) {
      left_out.push_back(failure.item.value());
      failure.item = table.rows.item_of(left_out.back());
      written.failed.push_back(std::move(failure));
    }
    table.rows.remove(left_out);
    if (!fails_whole) return {};
    failed_ = nullptr;
    Failure whole = refusal_of(items, written.failed);
    whole.item.reset();
    return std::unexpected(std::move(whole));
  }

  const Target& target_;
  KnownTables tables_;
  // That of the table whose rows the server last refused, if they are yet to be searched.
  RefusalForecast* forecast_ = nullptr;
  // The rows that the server last refused.
  const Rows* failed_ = nullptr;
  // Whether the last batch was one record, which cannot be halved.
  bool is_one_record_ = false;
};

}  // namespace

std::unique_ptr<Loader> make_table_loader(const Target& target) {
  return std::make_unique<TableLoader>(target);
}

Failure refusal_of(Batch batch, const std::vector<Failure>& rejections) {
  Failure whole = rejections.front();
  for (const Failure& each : rejections)
    whole.refused.push_back({batch[each.item.value()], {each.type, each.message}});
  return whole;
}

Failure missing_table(const Target& target, const std::string& name) {
  return Failure::down(
      "postgres_42P01",
      fmt::format(R"(table {} does not exist; create it, or correct "table" at {})", name,
                  target.table_setting));
}

}  // namespace penstock::postgres
