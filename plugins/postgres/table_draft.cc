#include "postgres/table_draft.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "base/units.h"
#include "postgres/declared_types.h"
#include "postgres/new_columns.h"
#include "postgres/time_text.h"

namespace penstock::postgres {
namespace {

bool has_word(const std::string& name, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(split(name, '_'), [&](std::string_view word) {
    return std::ranges::count(wanted, word) > 0;
  });
}

bool is_uuid(std::string_view text) {
  constexpr std::string_view pattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == '-' ? c == '-' : std::isxdigit(static_cast<unsigned char>(c)) != 0;
  });
}

std::string type_of_number(const std::string& name, std::string_view number) {
  if (has_word(name, {"at", "time", "timestamp", "ts"}) && number != "0" &&
      time_from_number(number))
    return "timestamptz";
  // A price of 20 may be 19.90 next.
  const bool may_have_fraction =
      has_word(name, {"price", "amount", "total", "subtotal", "cost", "balance", "fee", "tax",
                      "discount", "rate", "weight", "score", "value"});
  return parse_integer(number) && !may_have_fraction ? "bigint" : "numeric";
}

// Empty for null.
std::string type_of_value(const std::string& name, const Cell& cell) {
  const std::string_view text = cell.text();
  if (cell.kind() <= Cell::Kind::null) return "";
  if (std::string declared = sql_type_of(cell.type()); !declared.empty()) return declared;
  if (cell.kind() == Cell::Kind::text) {
    if (is_uuid(text)) return "uuid";
    return !parse_time(text) ? "text" : text.contains(':') ? "timestamptz" : "date";
  }
  if (text.starts_with('{') || text.starts_with('[')) return "jsonb";
  return text == "true" || text == "false" ? "boolean" : type_of_number(name, text);
}

std::string common_type(const std::string& one, const std::string& other) {
  if (one.empty() || other.empty() || one == other) return std::max(one, other);
  if (one == "jsonb" || other == "jsonb") return "jsonb";
  const auto are = [&](std::string_view first, std::string_view second) {
    return std::min(one, other) == first && std::max(one, other) == second;
  };
  return are("bigint", "numeric") ? "numeric" : are("date", "timestamptz") ? "timestamptz" : "text";
}

}  // namespace

std::string table_draft(const Target& target, const TableName& name, Batch sample) {
  // Each with its type.
  using Drafted = std::pair<std::string, std::string>;
  std::vector<Drafted> columns;
  const auto note = [&](const std::string& column, const Cell& value) {
    auto found = std::ranges::find(columns, column, &Drafted::first);
    if (found == columns.end() && columns.size() < most_columns && can_name_column(column))
      found = columns.insert(found, {column, ""});
    if (found != columns.end())
      found->second = common_type(found->second, type_of_value(to_snake_case(column), value));
  };
  for (const Item* item : sample) {
    const auto data = item->cells.subspan(target.first_data_cell);
    for (size_t i = 0; i < target.columns.size(); ++i) note(target.columns[i], data[i]);
    for (size_t i = target.columns.size(); i < data.size(); i += 2)
      note(target.column_for(data[i].text()), data[i + 1]);
  }
  std::vector<std::string> lines;
  lines.reserve(columns.size() + 1);
  for (const auto& [column, type] : columns)
    lines.push_back(quote_name(column) + ' ' + (type.empty() ? "text" : type));
  std::vector<std::string> key;
  key.reserve(target.key.size());
  for (const std::string& field : target.key) key.push_back(quote_name(target.column_for(field)));
  if (!key.empty()) lines.push_back(fmt::format("PRIMARY KEY ({})", join(key, ", ")));
  return fmt::format("CREATE TABLE {} (\n  {}\n);\n", name.quoted(), join(lines, ",\n  "));
}

}  // namespace penstock::postgres
