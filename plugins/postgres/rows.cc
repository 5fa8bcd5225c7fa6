#include "postgres/rows.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "postgres/cells.h"

namespace penstock::postgres {
namespace {

std::vector<std::string> column_names(const Table& table) {
  std::vector<std::string> names;
  std::ranges::transform(table.columns, std::back_inserter(names), &Column::name);
  return names;
}

void log_ignored_field(const Target& target, const Table& table, std::string_view field) {
  constexpr size_t most_logged = 100;
  auto& [mutex, logged] = *target.ignored_fields;
  const std::string name = printable(field, 100);
  const std::scoped_lock lock{mutex};
  if (logged.size() >= most_logged || !logged.insert(name).second) return;
  target.log.info(R"(sink "{}": field "{}" is left out, since {} has no such column{})",
                  target.sink_name, name, table.name,
                  table.find(field, Names::snake_case) ? "; set names: snake_case"
                                                       : suggestion(name, column_names(table)));
}

// The server does not check them, so they do not keep rows from sharing a statement.
void forget_foreign_keys(Table& table) {
  table.dependencies.has_foreign_key = table.dependencies.is_referenced = false;
  for (Column& column : table.columns) column.is_referenced = false;
}

std::unexpected<Failure> mismatch(const char* type, std::string message) {
  return std::unexpected(Failure::down(type, std::move(message)));
}

}  // namespace

SinkResult<Rows> Rows::for_table(const Target& target, Table table) {
  Rows rows{target, std::move(table)};
  if (auto applied = rows.apply_settings(); !applied) return std::unexpected(applied.error());
  return rows;
}

SinkResult<size_t> Rows::find_named(const std::string& name, std::string_view setting) const {
  const std::string& where =
      setting == "columns" ? target_->columns_setting : target_->table_setting;
  if (target_->parent_column_count > 0) setting = "children";
  const auto column = table_.find(name, target_->names);
  if (!column) {
    return mismatch(
        "postgres_42703",
        fmt::format(R"({} has no column "{}"; add it, or correct "{}" at {}{})", table_.name, name,
                    setting, where, suggestion(name, column_names(table_))));
  }
  if (table_.columns[*column].is_generated) {
    return mismatch("postgres_428C9",
                    fmt::format(R"(column "{}" is generated; remove it from "{}" at {})", name,
                                setting, where));
  }
  return *column;
}

SinkResult<> Rows::apply_settings() {
  if (target_->foreign_keys == ForeignKeys::unchecked) forget_foreign_keys(table_);
  for (const std::string& name : target_->required_columns) {
    if (const auto column = find_named(name, "columns"); !column)
      return std::unexpected(column.error());
  }
  for (Column& column : table_.columns) column.is_key = column.is_key && target_->key.empty();
  for (const std::string& name : target_->key) {
    const auto column = find_named(name, "key");
    if (!column) return std::unexpected(column.error());
    table_.columns[*column].is_key = true;
  }
  const bool upserts = target_->mode == Mode::upsert;
  if ((upserts || target_->key_cell) && std::ranges::none_of(table_.columns, &Column::is_key)) {
    return mismatch("postgres_42P10",
                    fmt::format(R"({} has no primary key, which {} needs; add one, or set "key")",
                                table_.name, upserts ? "mode: upsert" : "tombstones: delete"));
  }
  for (const std::string& name : target_->columns) {
    const auto column =
        find_named(name, name == target_->source_position ? "source_position" : "columns");
    if (!column) return std::unexpected(column.error());
    listed_columns_.push_back(*column);
  }
  if (!target_->source_position.empty() && table_.columns[listed_columns_.back()].is_key) {
    return mismatch(
        "postgres_42P10",
        fmt::format(
            R"("source_position" would overwrite the key of {}; give it a column of its own)",
            table_.name));
  }
  if (target_->version.empty()) return {};
  const auto column = find_named(target_->version, "version");
  if (!column) return std::unexpected(column.error());
  version_column_ = *column;
  return {};
}

Rows::Match Rows::match(std::string_view field, size_t position) {
  // Field names come from the records, so the number and length of remembered names are limited.
  constexpr size_t most_remembered = 4096;
  constexpr size_t longest_remembered = 256;
  if (position < last_fields_.size() && last_fields_[position].first == field)
    return last_fields_[position].second;
  if (field.size() > longest_remembered) position = most_remembered;

  Match found;
  if (const auto known = known_fields_.find(field); known != known_fields_.end()) {
    found = known->second;
  } else {
    found.column = table_.find(field, target_->names);
    found.is_known = found.column || target_->is_child_field(field);
    if (!found.is_known && target_->unknown_fields == UnknownFields::ignore)
      log_ignored_field(*target_, table_, field);
    found.is_exact = found.column && table_.columns[*found.column].name == field;
    if (found.column && table_.columns[*found.column].is_generated) found.column.reset();
    if (known_fields_.size() < most_remembered && field.size() <= longest_remembered)
      known_fields_.emplace(field, found);
  }
  if (position < most_remembered) {
    last_fields_.resize(std::max(last_fields_.size(), position + 1));
    last_fields_[position] = {std::string{field}, found};
  }
  return found;
}

RecordResult<> Rows::pass_over(std::string_view field, const Cell& value) {
  if (target_->unknown_fields == UnknownFields::reject) {
    return refuse(
        "unknown_field",
        fmt::format(
            R"({} has no column for the field "{}"; add one, or remove the field in a step)",
            table_.name, printable(field, 100)));
  }
  if (target_->unknown_fields == UnknownFields::add_columns && value.kind() != Cell::Kind::null) {
    return refuse(
        "unknown_field",
        fmt::format(
            R"(no column is added for the field "{}", since its name cannot be a column's or {} )"
            "has too many; rename or remove it in a step",
            printable(field, 100), table_.name));
  }
  ++ignored_fields_;
  return {};
}

// Requires that the last of the fields and an earlier one go to the column. Under `names: exact`,
// two that differ only in case do not collide.
RecordResult<> Rows::check_collision(std::span<const Cell> fields, size_t column) {
  const std::string_view last = fields[fields.size() - 2].text();
  for (size_t i = 0; i + 2 < fields.size(); i += 2) {
    const std::string_view other = fields[i].text();
    if (match(other, i / 2).column != column) continue;
    if (other == last || (target_->names == Names::exact && to_lower(other) == to_lower(last)))
      break;
    return refuse(
        "name_collision",
        fmt::format(
            R"(the fields "{}" and "{}" both go to column {}; rename or remove one in a step)",
            printable(other, 100), printable(last, 100), table_.columns[column].name));
  }
  return {};
}

RecordResult<> Rows::fill_by_name(std::span<const Cell> fields, std::span<Cell> row) {
  bool has_inexact = false;
  for (size_t i = 0; i < fields.size(); i += 2) {
    const Match found = match(fields[i].text(), i / 2);
    if (found.column) {
      has_inexact |= !found.is_exact;
      if (row[*found.column].kind() != Cell::Kind::absent) {
        if (auto alone = check_collision(fields.first(i + 2), *found.column); !alone) return alone;
      }
      row[*found.column] = fields[i + 1];
    } else if (auto passed =
                   found.is_known ? RecordResult<>{} : pass_over(fields[i].text(), fields[i + 1]);
               !passed) {
      return passed;
    }
  }
  // A name that matches exactly beats one that matches in lower case.
  for (size_t i = 0; has_inexact && i < fields.size(); i += 2) {
    const Match found = match(fields[i].text(), i / 2);
    if (found.column && found.is_exact) row[*found.column] = fields[i + 1];
  }
  return {};
}

// Fills the key columns from a tombstone's key. An object's fields go to the columns of their
// names. Any other key is the value of the table's only key column.
RecordResult<> Rows::fill_key(const Cell& key, std::span<Cell> row) {
  key_document_.clear();
  const NodeId object =
      key.text().starts_with('{') ? parse_cell(key, key_document_).value_or(no_node) : no_node;
  for (const Member& member : object != no_node ? key_document_.members(object) : Members{}) {
    const auto column = table_.find(member.name, target_->names);
    if (!column || row[*column].kind() != Cell::Kind::absent ||
        key_document_.is(member.value, Kind::null))
      continue;
    row[*column] = cell_of(key_document_, member.value, storage_);
  }
  const bool is_whole_key =
      object == no_node && std::ranges::count_if(table_.columns, &Column::is_key) == 1;
  for (size_t i = 0; i < row.size(); ++i) {
    const Column& column = table_.columns[i];
    if (!column.is_key) row[i] = {};
    if (column.is_key && is_whole_key && row[i].kind() == Cell::Kind::absent) row[i] = key;
    if (column.is_key && row[i].kind() <= Cell::Kind::null) {
      return refuse("missing_key",
                    fmt::format(R"(the tombstone's key has nothing for column {}; make the key an )"
                                R"(object with that field, or name a path into "key" in "columns")",
                                column.name));
    }
  }
  return {};
}

RecordResult<> Rows::check_complete(std::span<const Cell> row) const {
  if (std::ranges::count(row, Cell::Kind::absent, &Cell::kind) == std::ssize(row)) {
    return refuse(
        "no_columns",
        fmt::format(
            R"(the record has nothing for any column of {}; check the names, or set "names" or "columns")",
            table_.name));
  }
  if (version_column_ && row[*version_column_].kind() <= Cell::Kind::null) {
    return refuse("missing_value",
                  fmt::format(R"(the record has nothing for column {}, which "version" compares)",
                              table_.columns[*version_column_].name));
  }
  if (!target_->source_position.empty() && row[listed_columns_.back()].kind() <= Cell::Kind::null) {
    return refuse(
        "missing_value",
        R"(the record has no position in its source's log, which "source_position" needs; )"
        "only unwrap_debezium gives one, for Postgres, MySQL, MariaDB and Oracle");
  }
  // NULL equals nothing, so each such record would be a new row.
  for (size_t i = 0; target_->mode != Mode::insert && !target_->key.empty() && i < row.size();
       ++i) {
    const Column& column = table_.columns[i];
    if (column.is_key && row[i].kind() <= Cell::Kind::null && !column.has_default)
      return refuse("missing_key",
                    fmt::format("the record has nothing for the key column {}", column.name));
  }
  return {};
}

RecordResult<> Rows::fill(const Item& item, bool deletes, std::span<Cell> row) {
  const auto data = item.cells.subspan(target_->first_data_cell);
  if (auto filled = fill_by_name(data.subspan(listed_columns_.size()), row); !filled) return filled;
  if (!target_->source_position.empty() &&
      row[listed_columns_.back()].kind() != Cell::Kind::absent) {
    return refuse(
        "name_collision",
        fmt::format(
            R"(the record has a field for column {}, which "source_position" would overwrite; choose another column)",
            target_->source_position));
  }
  for (size_t i = 0; i < listed_columns_.size(); ++i) row[listed_columns_[i]] = data[i];
  if (auto complete = deletes ? fill_key(item.cells[*target_->key_cell], row) : check_complete(row);
      !complete)
    return complete;
  for (size_t i = 0; i < row.size(); ++i) {
    if (lacks_value(row[i]) || names_parent(i)) continue;
    const auto text = converter_.convert(row[i], table_.columns[i], storage_);
    if (!text) return std::unexpected(text.error());
    row[i] = {Cell::Kind::text, *text};
  }
  return {};
}

std::vector<std::optional<size_t>> Rows::cells_by_column(const Item& item) {
  std::vector<std::optional<size_t>> cells(table_.columns.size());
  const size_t first_field = target_->first_data_cell + listed_columns_.size();
  for (size_t i = first_field; i < item.cells.size(); i += 2) {
    const Match found = match(item.cells[i].text(), (i - first_field) / 2);
    if (found.column && (found.is_exact || !cells[*found.column])) cells[*found.column] = i + 1;
  }
  for (size_t i = 0; i < listed_columns_.size(); ++i) {
    const size_t cell = target_->first_data_cell + i;
    cells[listed_columns_[i]] =
        item.cells[cell].kind() == Cell::Kind::absent ? std::nullopt : std::optional{cell};
  }
  return cells;
}

std::vector<std::string> Rows::key_of(const Item& item) {
  clear();
  std::vector<Cell> row;
  for (const auto cell : cells_by_column(item)) row.push_back(cell ? item.cells[*cell] : Cell{});
  if (target_->deletes(item) && !fill_key(item.cells[*target_->key_cell], row)) return {};
  std::vector<std::string> key;
  for (size_t i = 0; i < row.size(); ++i) {
    if (!table_.columns[i].is_key) continue;
    if (lacks_value(row[i])) return {};
    const auto text = converter_.convert(row[i], table_.columns[i], storage_);
    if (!text) return {};
    key.emplace_back(*text);
  }
  return key;
}

Written Rows::load(Batch batch) {
  const size_t width = table_.columns.size();
  storage_.clear();
  items_.clear();
  deletes_.clear();
  cells_.assign(batch.size() * width, Cell{});
  Written written;
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto row = std::span{cells_}.subspan(items_.size() * width, width);
    const bool deletes = target_->deletes(*batch[i]);
    if (auto filled = fill(*batch[i], deletes, row)) {
      items_.push_back(i);
      deletes_.push_back(deletes);
    } else {
      std::ranges::fill(row, Cell{});
      written.failed.push_back(Failure::of_item(i, std::move(filled.error())));
    }
  }
  written.ignored_fields = std::exchange(ignored_fields_, 0);
  return written;
}

WriteResult Rows::load(Batch batch, Connection& connection, Deadline deadline) {
  converter_.utc_times().clear();
  Written written = load(batch);
  const auto resolved = converter_.utc_times().resolve(connection, deadline);
  if (!resolved) return std::unexpected(resolved.error());
  if (*resolved) written = load(batch);
  return written;
}

void Rows::remove(const std::vector<size_t>& rows) {
  const size_t width = table_.columns.size();
  size_t kept = 0;
  for (size_t row = 0; row < size(); ++row) {
    if (row - kept < rows.size() && rows[row - kept] == row) continue;
    if (kept < row) std::ranges::copy((*this)[row], &cells_[kept * width]);
    items_[kept] = items_[row];
    deletes_[kept++] = deletes_[row];
  }
  items_.resize(kept);
  deletes_.resize(kept);
}

void Rows::clear() {
  converter_.utc_times().clear();
  storage_.clear();
  cells_ = std::vector<Cell>{};
  items_ = std::vector<size_t>{};
}

}  // namespace penstock::postgres
