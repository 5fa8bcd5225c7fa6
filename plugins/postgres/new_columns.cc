#include "postgres/new_columns.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "base/units.h"

namespace penstock::postgres {
namespace {

// Records choose the names, and Postgres takes no more than 1,600 columns in a table's life.
constexpr size_t most_columns = 500;

enum class Guess : uint8_t { unknown, boolean, integer, number, time, text, bytes, json };

Guess guess_of(const Cell& cell) {
  const std::string_view text = cell.text();
  if (cell.kind() <= Cell::Kind::null) return Guess::unknown;
  if (cell.kind() == Cell::Kind::bytes) return Guess::bytes;
  if (cell.kind() == Cell::Kind::text)
    return text.contains('T') && parse_time(text) ? Guess::time : Guess::text;
  if (text.starts_with('{') || text.starts_with('[')) return Guess::json;
  if (text == "true" || text == "false") return Guess::boolean;
  return parse_integer(text) ? Guess::integer : Guess::number;
}

Guess wide_enough(Guess one, Guess other) {
  const auto [low, high] = std::minmax(one, other);
  if (low == high || low == Guess::unknown || high >= Guess::text) return high;
  return low == Guess::integer && high == Guess::number ? high : Guess::text;
}

bool can_name_column(std::string_view name) {
  // The system columns, and the column by which an upsert numbers its rows.
  constexpr auto reserved = std::to_array<std::string_view>(
      {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "penstock_row"});
  return !name.empty() && name.size() <= longest_name && is_utf8(name) && !name.contains('\0') &&
         std::ranges::count(reserved, name) == 0;
}

class NewColumns {
 public:
  explicit NewColumns(size_t room) : room_(room) {}

  void note(std::string_view name, const Cell& value) {
    auto found = std::ranges::find(columns_, name, &Entry::name);
    if (found == columns_.end()) {
      if (columns_.size() >= room_ || !can_name_column(name)) return;
      found = columns_.insert(found, {name});
    }
    found->guess = wide_enough(found->guess, guess_of(value));
  }

  void note_fields(const Target& target, const Item& item,
                   const std::function<bool(std::string_view, size_t)>& is_known) {
    const auto fields = item.cells.subspan(target.first_data_cell + target.columns.size());
    for (size_t i = 0; i < fields.size(); i += 2) {
      // With `add_columns`, a null field gets its column later, when a value shows its type.
      const bool can_wait = target.unknown_fields == UnknownFields::add_columns &&
                            fields[i + 1].kind() == Cell::Kind::null;
      if (!can_wait && !is_known(fields[i].text(), i / 2)) note(fields[i].text(), fields[i + 1]);
    }
  }

  [[nodiscard]] bool empty() const { return columns_.empty(); }
  [[nodiscard]] bool has_value(std::string_view name) const {
    const auto found = std::ranges::find(columns_, name, &Entry::name);
    return found != columns_.end() && found->guess != Guess::unknown;
  }

  // Outside the key a whole number is numeric too, since a price of 20 may be 19.90 next.
  [[nodiscard]] std::string definitions(const Target& target, std::string_view before_each,
                                        std::string_view between = ", ") const {
    constexpr std::array types{"text",        "boolean", "numeric", "numeric",
                               "timestamptz", "text",    "bytea",   "jsonb"};
    std::vector<std::string> parts;
    for (const auto& [name, guess] : columns_) {
      const bool is_integer_key =
          guess == Guess::integer && std::ranges::count(target.key, name) > 0;
      parts.push_back(fmt::format("{}{} {}", before_each, quote_name(name),
                                  is_integer_key ? "bigint" : types.at(std::to_underlying(guess))));
    }
    return join(parts, between);
  }

  [[nodiscard]] Statement adding(const Target& target, const std::string& table) const {
    return {
        fmt::format("ALTER TABLE {} {}", table, definitions(target, "ADD COLUMN IF NOT EXISTS "))};
  }

 private:
  struct Entry {
    std::string_view name;
    Guess guess = Guess::unknown;
  };

  size_t room_;
  std::vector<Entry> columns_;
};

NewColumns columns_for(const Target& target, Batch batch) {
  NewColumns columns{most_columns};
  const auto is_listed = [&](std::string_view field, size_t) {
    return std::ranges::count(target.columns, field) > 0;
  };
  for (const Item* item : batch) {
    if (target.deletes(*item)) continue;
    for (size_t i = 0; i < target.columns.size(); ++i)
      columns.note(target.columns[i], item->cells[target.first_data_cell + i]);
    columns.note_fields(target, *item, is_listed);
  }
  return columns;
}

std::string key_clause(const Target& target, std::string_view before) {
  std::vector<std::string> key;
  std::ranges::transform(target.key, std::back_inserter(key), quote_name);
  return key.empty() ? "" : fmt::format("{}PRIMARY KEY ({})", before, join(key, ", "));
}

}  // namespace

std::string table_draft(const Target& target, const TableName& name, Batch batch) {
  constexpr std::string_view between = ",\n  ";
  return fmt::format("CREATE TABLE {} (\n  {}{}\n);\n", name.quoted(),
                     columns_for(target, batch).definitions(target, "", between),
                     key_clause(target, between));
}

Statement lock_for_definitions() {
  return {"SELECT pg_advisory_xact_lock(hashtext('penstock definitions'))"};
}

RecordResult<std::vector<Statement>> creating_statements(const Target& target,
                                                         const TableName& name, Batch batch) {
  const NewColumns columns = columns_for(target, batch);
  std::vector<std::string> needed = target.key;
  if (!target.version.empty()) needed.push_back(target.version);
  for (const std::string& column : needed) {
    if (!columns.has_value(column))
      return refuse(
          "missing_value",
          fmt::format(R"(the table cannot be created from a record without "{}")", column));
  }
  if (columns.empty())
    return refuse("no_columns", "the table cannot be created from a record without fields");
  return std::vector<Statement>{
      lock_for_definitions(),
      {fmt::format("CREATE TABLE IF NOT EXISTS {} ({}{})", name.quoted(),
                   columns.definitions(target, ""), key_clause(target, ", "))},
      // Another lane may have created the table first, with other fields.
      columns.adding(target, name.quoted())};
}

std::vector<Statement> adding_statements(const Target& target, Rows& rows, Batch batch) {
  NewColumns columns{most_columns - std::min(most_columns, rows.table().columns.size())};
  const std::function is_known = [&](std::string_view field, size_t position) {
    return rows.knows(field, position);
  };
  for (const Item* item : batch) columns.note_fields(target, *item, is_known);
  if (columns.empty()) return {};
  // While ALTER TABLE waits for its lock, all readers of the table wait too.
  return {lock_for_definitions(),
          {"SET LOCAL lock_timeout = '2s'"},
          columns.adding(target, rows.table().name)};
}

}  // namespace penstock::postgres
