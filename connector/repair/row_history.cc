#include "repair/row_history.h"

#include <algorithm>

#include "config/scalars.h"
#include "record/number.h"

namespace penstock {
namespace {

// Versions of any other kind are taken to grow with the offset.
bool is_older(std::string_view version, std::string_view other) {
  if (config::is_json_number(version) && config::is_json_number(other))
    return compare_numbers(version, other) < 0;
  const auto time = parse_time(version);
  return time && time < parse_time(other);
}

}  // namespace

bool RowHistory::watch(const RowChange& change) {
  Table& table = tables_[change.table];
  return change.scope != RowChange::Scope::table && table.rows.try_emplace(change.key).second;
}

RowHistory::Row* RowHistory::row_of(Table& table, const RowChange& change) {
  if (change.scope == RowChange::Scope::table) return &table.whole;
  const auto row = table.rows.find(change.key);
  return row == table.rows.end() ? nullptr : &row->second;
}

const RowHistory::Columns* RowHistory::columns_of(const RowChange& change) {
  if (change.scope != RowChange::Scope::columns) return nullptr;
  Columns names;
  std::ranges::transform(change.columns, std::back_inserter(names), &RowChange::Column::name);
  std::ranges::sort(names);
  return &*column_sets_.insert(std::move(names)).first;
}

void RowHistory::add_written(const RowChange& change, Position position, std::string_view version) {
  const auto table = tables_.find(change.table);
  if (table == tables_.end()) return;
  table->second.last_write = std::max(table->second.last_write, {position});
  Row* row = row_of(table->second, change);
  if (row == nullptr) return;
  Write write{columns_of(change), position, std::string{version}};
  const auto same = std::ranges::find(row->writes, write.columns, &Write::columns);
  if (same == row->writes.end()) {
    row->writes.push_back(std::move(write));
  } else if (same->position < position && !is_older(version, same->version)) {
    *same = std::move(write);
  }
}

void RowHistory::add_uncommitted(const RowChange& change, Position position) {
  const auto table = tables_.find(change.table);
  if (table == tables_.end()) return;
  table->second.last_uncommitted = position;
  if (Row* row = row_of(table->second, change)) row->uncommitted = position;
}

RowHistory::Remainder RowHistory::remainder_of(const RowChange& change, Position position,
                                               std::string_view version) const {
  const Table& table = tables_.at(change.table);
  if (change.scope == RowChange::Scope::table) {
    if (table.last_write > position) return {.is_superseded = true};
    return {.is_undecided = table.last_uncommitted > position};
  }
  if (!table.whole.writes.empty() && table.whole.writes.front().position > position)
    return {.is_superseded = true};
  const Row& row = table.rows.at(change.key);
  Remainder rest{.version = std::string{version}};
  std::vector<const Columns*> later;
  for (const Write& write : row.writes) {
    if (write.position <= position || is_older(write.version, version)) continue;
    if (write.columns == nullptr || change.scope == RowChange::Scope::row)
      return {.is_superseded = true};
    later.push_back(write.columns);
    if (!is_older(write.version, rest.version)) rest.version = write.version;
  }
  for (const auto& [name, cell] : change.columns) {
    const auto has_it = [&name](const Columns* set) {
      return std::ranges::binary_search(*set, name);
    };
    if (std::ranges::any_of(later, has_it)) rest.stale_cells.push_back(cell);
  }
  if (!later.empty() && rest.stale_cells.size() == change.columns.size())
    return {.is_superseded = true};
  if (rest.version == version) rest.version.clear();
  rest.is_undecided = std::max(row.uncommitted, table.whole.uncommitted) > position;
  return rest;
}

}  // namespace penstock
