#include "postgres/known_tables.h"

#include <algorithm>

#include "base/log.h"
#include "base/units.h"
#include "postgres/errors.h"
#include "postgres/loader.h"
#include "postgres/new_columns.h"

namespace penstock::postgres {
namespace {

bool is_name_taken(const Failure& failure) {
  return failure.type == "postgres_42809" || failure.type == "postgres_42710" ||
         failure.type == "postgres_42P07";
}

// A transaction keeps a lock on each table and index that it writes. All sessions share the
// server's lock table, so other sessions fail too when it is full.
SinkResult<> check_room_for_locks(Connection& connection, size_t tables, Deadline deadline) {
  constexpr size_t always_fit = 200;
  if (tables <= always_fit) return {};
  const auto room =
      connection.run({{"SELECT current_setting('max_locks_per_transaction')::bigint * "
                       "current_setting('max_connections')::bigint / 3"}},
                     deadline);
  if (!room) return std::unexpected(as_outage(room.error()));
  if (std::cmp_less_equal(tables, parse_integer(room->front().text(0, 0)).value_or(0))) return {};
  return std::unexpected(
      Failure::rejected("too_many_tables", "the batch has too many tables for one transaction"));
}

}  // namespace

std::vector<TableItems> by_table(const Target& target, Batch batch) {
  std::vector<TableItems> groups;
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0, current = 0; i < batch.size(); ++i) {
    const std::string_view name =
        target.table_cell ? batch[i]->cells[*target.table_cell].text() : target.table;
    if (groups.empty() || groups[current].name != name) {
      current = positions.try_emplace(name, groups.size()).first->second;
      if (current == groups.size()) groups.push_back({name});
    }
    groups[current].items.add(batch, i);
    groups[current].places.push_back(i);
  }
  return groups;
}

SinkResult<> KnownTables::get_ready(Connection& connection, Batch batch, Deadline deadline) {
  auto groups = by_table(target_, batch);
  if (batch.empty() && !target_.table_cell) groups.push_back({target_.table});
  // A batch of one record cannot be halved, so it is not checked.
  if (!batch.empty() && batch.front()->message != batch.back()->message) {
    if (auto fits = check_room_for_locks(connection, groups.size(), deadline); !fits) return fits;
  }
  ++batches_;
  forget_least_used();
  auto ready = forget_changed(connection, groups, deadline);
  if (ready) ready = learn(groups, deadline);
  if (!ready) return ready;
  std::vector<TableItems> defined;
  for (TableItems& group : groups) {
    const auto changed =
        fit_table(connection, std::string{group.name}, group.items.batch(), deadline);
    if (!changed)
      return std::unexpected(group.items.in_whole(std::unexpected(changed.error())).error());
    if (*changed) defined.push_back(std::move(group));
  }
  ready = learn(defined, deadline);
  if (!ready) return ready;
  for (const TableItems& group : defined) {
    if (find(group.name) != nullptr) continue;
    return std::unexpected(Failure::down(
        "postgres_42P01", fmt::format("table {} was dropped just after it was made", group.name)));
  }
  return {};
}

KnownTable* KnownTables::find(std::string_view name) {
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : &found->second;
}

// Records may choose the tables, so the number of remembered tables is limited.
void KnownTables::forget_least_used() {
  constexpr size_t most_remembered = 16'000;
  if (tables_.size() <= most_remembered) return;
  std::vector<decltype(tables_)::iterator> all;
  for (auto each = tables_.begin(); each != tables_.end(); ++each) all.push_back(each);
  std::ranges::sort(all, {}, [](const auto& each) { return each->second.last_use; });
  for (size_t i = 0; tables_.size() > most_remembered; ++i) tables_.erase(all[i]);
}

SinkResult<> KnownTables::forget_changed(Connection& connection,
                                         const std::vector<TableItems>& groups, Deadline deadline) {
  std::vector<std::string_view> names;
  std::vector<const Table*> tables;
  for (const TableItems& group : groups) {
    if (KnownTable* known = find(group.name)) {
      known->last_use = batches_;
      names.push_back(group.name);
      tables.push_back(&known->rows.table());
    }
  }
  const auto current = are_current(connection, tables, deadline);
  if (!current) return std::unexpected(current.error());
  for (size_t i = 0; i < names.size(); ++i) {
    if (!current->at(i)) tables_.erase(tables_.find(names[i]));
  }
  return {};
}

// If records choose the table, a missing or unsuitable table may be the record's fault.
std::unexpected<Failure> KnownTables::unfit(Failure failure, size_t item) const {
  failure.blameless = !target_.table_cell;
  if (target_.table_cell) failure.item = item;
  return std::unexpected(std::move(failure));
}

SinkResult<> KnownTables::learn(const std::vector<TableItems>& groups, Deadline deadline) {
  std::vector<const TableItems*> unknown;
  std::vector<TableName> names;
  for (const TableItems& group : groups) {
    if (find(group.name) != nullptr) continue;
    unknown.push_back(&group);
    names.push_back(parse_table_name(group.name).value());
  }
  auto tables = read_tables(target_.connection, names, deadline);
  if (!tables) return std::unexpected(tables.error());
  for (size_t i = 0; i < unknown.size(); ++i) {
    std::optional<Table>& table = tables->at(i);
    if (!table) continue;
    auto rows = Rows::for_table(target_, std::move(*table));
    if (!rows) return unfit(rows.error(), unknown[i]->places.empty() ? 0 : unknown[i]->places[0]);
    tables_.emplace(unknown[i]->name, KnownTable{.rows = std::move(*rows), .last_use = batches_});
  }
  return {};
}

SinkResult<bool> KnownTables::fit_table(Connection& connection, const std::string& name,
                                        Batch batch, Deadline deadline) {
  if (KnownTable* known = find(name)) {
    if (target_.unknown_fields != UnknownFields::add_columns) return false;
    const auto adding = adding_statements(target_, known->rows, batch);
    return adding.empty() ? SinkResult<bool>{false} : define(connection, name, adding, deadline);
  }
  if (!target_.creates_table) return unfit(missing_table(target_, name), 0);
  const auto first =
      std::ranges::find_if(batch, [this](const Item* item) { return !target_.deletes(*item); });
  if (first == batch.end()) return false;
  auto creating = creating_statements(target_, parse_table_name(name).value(), batch);
  if (!creating)
    return std::unexpected(
        Failure::of_item(static_cast<size_t>(first - batch.begin()), creating.error()));
  return define(connection, name, *creating, deadline);
}

SinkResult<bool> KnownTables::define(Connection& connection, const std::string& name,
                                     const std::vector<Statement>& statements, Deadline deadline) {
  const auto defined = connection.transact(statements, deadline);
  if (!defined && target_.table_cell && is_name_taken(defined.error()))
    return std::unexpected(Failure::of_item(
        0, {"invalid_table", fmt::format("the name {} is taken by something that is no table: {}",
                                         name, defined.error().message)}));
  if (!defined)
    return std::unexpected(
        as_outage(defined.error(),
                  fmt::format("create or change table {} by hand, or let this role do it", name)));
  const bool is_new = tables_.erase(name) == 0;
  target_.log.info(R"(sink "{}" ran: {})", target_.sink_name,
                   is_new ? statements.at(1).sql : statements.back().sql);
  return true;
}

}  // namespace penstock::postgres
