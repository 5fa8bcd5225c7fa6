#include "postgres/rows.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/log.h"
#include "base/text.h"

namespace penstock::postgres {
namespace {

std::vector<std::string> column_names(const Table& table) {
  std::vector<std::string> names;
  std::ranges::transform(table.columns, std::back_inserter(names), &Column::name);
  return names;
}

// Once for each field, over all lanes and reconnections.
void log_ignored_field(const Target& target, const Table& table, std::string_view field) {
  constexpr size_t most_logged = 100;
  static std::mutex mutex;
  static std::set<std::pair<std::string, std::string>> logged;
  const std::string name = printable(field, 100);
  const std::scoped_lock lock{mutex};
  if (logged.size() >= most_logged || !logged.emplace(target.sink_name, name).second) return;
  log::info(R"(sink "{}": field "{}" is left out, since {} has no such column{})", target.sink_name,
            name, table.name, suggestion(name, column_names(table)));
}

std::unexpected<Failure> mismatch(const char* type, std::string message) {
  return std::unexpected(Failure::down(type, std::move(message)));
}

}  // namespace

SinkResult<Rows> Rows::for_table(const Target& target, Table table) {
  if (target.mode == Mode::upsert && std::ranges::none_of(table.columns, &Column::is_key)) {
    return mismatch("postgres_42P10",
                    fmt::format("{} has no primary key, which mode: upsert needs; add one, name a "
                                "table that has one, or use mode: insert",
                                table.name));
  }
  std::vector<size_t> listed;
  for (const std::string& name : target.columns) {
    const auto column = table.find(name);
    if (!column) {
      return mismatch(
          "postgres_42703",
          fmt::format(R"({} has no column "{}"; add it, or correct "columns" at {}{})", table.name,
                      name, target.columns_setting, suggestion(name, column_names(table))));
    }
    if (table.columns[*column].is_generated) {
      return mismatch("postgres_428C9",
                      fmt::format(R"(column "{}" is generated; remove it from "columns" at {})",
                                  name, target.columns_setting));
    }
    listed.push_back(*column);
  }
  Rows rows{target, std::move(table)};
  rows.listed_columns_ = std::move(listed);
  return rows;
}

Rows::Match Rows::match(std::string_view field, size_t position) {
  // Field names come from the records, so what is kept of them is bounded.
  constexpr size_t most_remembered = 4096;
  constexpr size_t longest_name = 256;
  if (position < last_fields_.size() && last_fields_[position].first == field)
    return last_fields_[position].second;
  if (field.size() > longest_name) return {};

  Match found;
  if (const auto known = known_fields_.find(field); known != known_fields_.end()) {
    found = known->second;
  } else {
    found.column = table_.find(field);
    if (!found.column) log_ignored_field(*target_, table_, field);
    found.is_exact = found.column && table_.columns[*found.column].name == field;
    if (found.column && table_.columns[*found.column].is_generated) found.column.reset();
    if (known_fields_.size() < most_remembered) known_fields_.emplace(field, found);
  }
  if (position < most_remembered) {
    last_fields_.resize(std::max(last_fields_.size(), position + 1));
    last_fields_[position] = {std::string{field}, found};
  }
  return found;
}

RecordResult<> Rows::fill(const Item& item, std::span<Cell> row) {
  const auto fields = item.cells.subspan(listed_columns_.size());
  // A name that matches exactly beats one that matches in lower case, and `columns` beats both.
  bool has_inexact = false;
  for (const bool exact_only : {false, true}) {
    for (size_t i = 0; i < fields.size() && (!exact_only || has_inexact); i += 2) {
      const auto [column, is_exact] = match(fields[i].text(), i / 2);
      if (!column || (exact_only && !is_exact)) continue;
      has_inexact |= !is_exact;
      row[*column] = fields[i + 1];
    }
  }
  for (size_t i = 0; i < listed_columns_.size(); ++i) row[listed_columns_[i]] = item.cells[i];

  bool has_any = false;
  for (size_t i = 0; i < row.size(); ++i) {
    has_any |= row[i].kind() != Cell::Kind::absent;
    if (row[i].kind() == Cell::Kind::absent || row[i].kind() == Cell::Kind::null) continue;
    const auto text = converter_.convert(row[i], table_.columns[i], storage_);
    if (!text) return std::unexpected(text.error());
    row[i] = {Cell::Kind::text, *text};
  }
  if (has_any) return {};
  return refuse(
      "no_columns",
      fmt::format(
          R"(the record has nothing for any column of {}; check the names, or set "columns")",
          table_.name));
}

Written Rows::load(Batch batch) {
  const size_t width = table_.columns.size();
  storage_.clear();
  items_.clear();
  cells_.assign(batch.size() * width, Cell{});
  Written written;
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto row = std::span{cells_}.subspan(items_.size() * width, width);
    if (auto filled = fill(*batch[i], row)) {
      items_.push_back(i);
    } else {
      std::ranges::fill(row, Cell{});
      written.rejected.push_back({Verdict::rejected, std::move(filled.error().type),
                                  std::move(filled.error().message), i});
    }
  }
  return written;
}

}  // namespace penstock::postgres
