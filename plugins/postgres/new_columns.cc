#include "postgres/new_columns.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/digest.h"
#include "base/text.h"
#include "base/units.h"
#include "postgres/cells.h"
#include "postgres/declared_types.h"

namespace penstock::postgres {
namespace {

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

class NewColumns {
 public:
  NewColumns(const Target& target, size_t room) : target_(target), declared_(target), room_(room) {}

  void note_listed(const Item& item) {
    for (size_t i = 0; i < target_.columns.size(); ++i) {
      const auto type = target_.column_types.find(target_.columns[i]);
      note(std::string{cut_name(target_.columns[i])}, item.cells[target_.first_data_cell + i],
           type == target_.column_types.end() ? "" : type->second);
    }
  }

  void note_fields(const Item& item,
                   const std::function<bool(std::string_view, size_t)>& is_known) {
    const auto fields = item.cells.subspan(target_.first_data_cell + target_.columns.size());
    for (size_t i = 0; i < fields.size(); i += 2) {
      const std::string_view field = fields[i].text();
      if (is_known(field, i / 2)) continue;
      std::string declared = declared_.find(item, field, fields[i + 1]);
      // With `add_columns`, a null field gets its column later, when a value shows its type.
      const bool can_wait = target_.unknown_fields == UnknownFields::add_columns &&
                            fields[i + 1].kind() == Cell::Kind::null && declared.empty();
      if (!can_wait) note(target_.column_for(field), fields[i + 1], std::move(declared));
    }
  }

  // The column that a setting or a key's field names. Empty unless a record has a value for it.
  [[nodiscard]] std::optional<std::string> filled_column(std::string_view name) const {
    for (const std::string& wanted : {std::string{cut_name(name)}, target_.column_for(name)}) {
      const auto found = std::ranges::find(columns_, wanted, &Entry::name);
      if (found != columns_.end() && found->guess != Guess::unknown) return wanted;
    }
    return std::nullopt;
  }

  // A column that `columns` of a child names must exist, even if no element has a value for it.
  void require(std::string_view name) { note(target_.column_for(name), {}, ""); }

  [[nodiscard]] bool empty() const { return columns_.empty(); }

  // Outside the key a whole number is numeric too, since a price of 20 may be 19.90 next.
  [[nodiscard]] std::string definitions(const std::vector<std::string>& key,
                                        std::string_view before_each) const {
    constexpr std::array types{"text",        "boolean", "numeric", "numeric",
                               "timestamptz", "text",    "bytea",   "jsonb"};
    std::vector<std::string> parts;
    for (const auto& [name, guess, declared] : columns_) {
      const bool is_integer_key = guess == Guess::integer && std::ranges::count(key, name) > 0;
      const std::string guessed = is_integer_key ? "bigint" : types.at(std::to_underlying(guess));
      parts.push_back(fmt::format("{}{} {}", before_each, quote_name(name),
                                  declared.empty() ? guessed : declared));
    }
    return join(parts, ", ");
  }

  [[nodiscard]] Statement adding(const std::vector<std::string>& key,
                                 const std::string& table) const {
    return {fmt::format("ALTER TABLE {} {}", table, definitions(key, "ADD COLUMN IF NOT EXISTS "))};
  }

 private:
  struct Entry {
    std::string name;
    Guess guess = Guess::unknown;
    // As SQL. Empty if the type is to be guessed.
    std::string declared;
  };

  void note(std::string name, const Cell& value, std::string declared) {
    auto found = std::ranges::find(columns_, name, &Entry::name);
    if (found == columns_.end()) {
      if (columns_.size() >= room_ || !can_name_column(name)) return;
      found = columns_.insert(found, {std::move(name)});
    }
    found->guess = wide_enough(found->guess, guess_of(value));
    // The latest record with a value counts, since a step may compute values and leave nulls alone.
    if (!lacks_value(value) || found->guess == Guess::unknown)
      found->declared = std::move(declared);
  }

  const Target& target_;
  DeclaredTypes declared_;
  size_t room_;
  std::vector<Entry> columns_;
};

// The fields that are to be the new table's primary key.
RecordResult<std::vector<std::string>> key_fields(const Target& target, const Item& first) {
  if (!target.new_key_cell) return target.key;
  Document document;
  const NodeId key = parse_cell(first.cells[*target.new_key_cell], document).value_or(no_node);
  std::vector<std::string> fields;
  for (const Member field : document.is(key, Kind::object) ? document.members(key) : Members{})
    fields.emplace_back(field.name);
  // MongoDB's key has its one value under both names.
  if (fields == std::vector<std::string>{"_id", "id"} &&
      document.field_text(key, "_id") == document.field_text(key, "id"))
    fields.pop_back();
  if (!fields.empty()) return fields;
  return refuse("missing_key",
                "the table cannot be created, since the record's key is no object whose fields "
                R"(could be its primary key; set "key", or give the source table a primary key)");
}

std::string quoted_list(std::span<const std::string> names) {
  std::vector<std::string> quoted;
  std::ranges::transform(names, std::back_inserter(quoted), quote_name);
  return join(quoted, ", ");
}

}  // namespace

bool can_name_column(std::string_view name) {
  // The system columns, and the column by which an upsert numbers its rows.
  constexpr auto reserved = std::to_array<std::string_view>(
      {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "penstock_row"});
  return !name.empty() && name.size() <= longest_name && is_utf8(name) && !name.contains('\0') &&
         std::ranges::count(reserved, name) == 0;
}

Statement lock_for_definitions() {
  return {"SELECT pg_advisory_xact_lock(hashtext('penstock definitions'))"};
}

RecordResult<std::vector<Statement>> creating_statements(const Target& target,
                                                         const TableName& name, Batch batch) {
  NewColumns columns{target, most_columns};
  const std::function needs_no_column = [&](std::string_view field, size_t) {
    return std::ranges::count(target.columns, field) > 0 ||
           std::ranges::count(target.columns, target.column_for(field)) > 0 ||
           target.is_child_field(field);
  };
  const Item* first = nullptr;
  for (const Item* item : batch) {
    if (target.deletes(*item)) continue;
    if (first == nullptr) first = item;
    columns.note_listed(*item);
    columns.note_fields(*item, needs_no_column);
  }
  for (const std::string& column : target.required_columns) columns.require(column);
  auto key = first != nullptr ? key_fields(target, *first) : target.key;
  if (!key) return std::unexpected(key.error());
  const auto lacks = [](const std::string& field) {
    return refuse("missing_value",
                  fmt::format(R"(the table cannot be created from a record without "{}")",
                              printable(field, 100)));
  };
  for (std::string& field : *key) {
    const auto column = columns.filled_column(field);
    if (!column) return lacks(field);
    field = *column;
  }
  if (!target.version.empty() && !columns.filled_column(target.version))
    return lacks(target.version);
  if (columns.empty())
    return refuse("no_columns", "the table cannot be created from a record without fields");
  std::vector<Statement> statements{
      lock_for_definitions(),
      {fmt::format("CREATE TABLE IF NOT EXISTS {} ({}{})", name.quoted(),
                   columns.definitions(*key, ""),
                   key->empty() ? "" : fmt::format(", PRIMARY KEY ({})", quoted_list(*key)))},
      // Another lane may have created the table first, with other fields.
      columns.adding(*key, name.quoted())};
  if (target.parent_column_count > 0) {
    const std::string index =
        fmt::format("penstock_{}", hex(digest("sha256", name.table).substr(0, 8)));
    statements.push_back(
        {fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} ({})", index, name.quoted(),
                     quoted_list(std::span{target.columns}.first(target.parent_column_count)))});
  }
  return statements;
}

std::vector<Statement> adding_statements(const Target& target, Rows& rows, Batch batch) {
  NewColumns columns{target, most_columns - std::min(most_columns, rows.table().columns.size())};
  const std::function is_known = [&](std::string_view field, size_t position) {
    return rows.knows(field, position);
  };
  for (const Item* item : batch) columns.note_fields(*item, is_known);
  if (columns.empty()) return {};
  // While ALTER TABLE waits for its lock, all readers of the table wait too.
  return {lock_for_definitions(),
          {"SET LOCAL lock_timeout = '2s'"},
          columns.adding({}, rows.table().name)};
}

}  // namespace penstock::postgres
