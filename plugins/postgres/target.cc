#include "postgres/target.h"

#include <algorithm>

#include "base/text.h"

namespace penstock::postgres {

bool Target::is_child_field(std::string_view field) const {
  return !field.empty() && std::ranges::count(children, field, &ChildTable::field) > 0;
}

std::string Target::column_for(std::string_view field) const {
  if (names == Names::exact) return std::string{cut_name(field)};
  return std::string{cut_name(to_snake_case(field))};
}

std::string_view cut_name(std::string_view name) {
  if (name.size() <= longest_name) return name;
  size_t size = longest_name;
  while (size > 0 && (static_cast<unsigned char>(name[size]) & 0xC0U) == 0x80) --size;
  return name.substr(0, size);
}

std::string quote_name(std::string_view name) {
  std::string text{name};
  replace_all(text, "\"", "\"\"");
  return '"' + text + '"';
}

std::string TableName::quoted() const {
  return schema.empty() ? quote_name(table) : quote_name(schema) + '.' + quote_name(table);
}

RecordResult<> escape_for_table(std::string_view text, std::string& table) {
  const auto is_special = [](unsigned char c) { return c < 0x20 || c == '.' || c == '"'; };
  if (text.empty() || text.size() > longest_name || !is_utf8(text) ||
      std::ranges::any_of(text, is_special)) {
    return refuse("invalid_table",
                  "must be 1 to 63 bytes of text with no dot, quote or control character, to stand "
                  "in a table's name");
  }
  table += text;
  return {};
}

RecordResult<> check_filled_table(std::string_view table) {
  const TableName name = parse_table_name(table).value();
  for (const std::string& part : {to_lower(name.schema), to_lower(name.table)}) {
    if (part.size() > longest_name)
      return refuse("invalid_table", fmt::format("the name {} has more than 63 bytes", table));
    if (part.starts_with("pg_") || part.starts_with("penstock_") || part == "information_schema")
      return refuse(
          "invalid_table",
          fmt::format("the name {} is one that Postgres or Penstock keeps for itself", table));
  }
  return {};
}

Result<TableName> parse_table_name(std::string_view text) {
  std::vector<std::string> parts(1);
  bool in_quotes = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (in_quotes && text.substr(i).starts_with("\"\"")) {
      parts.back() += text[i++];
    } else if (text[i] == '"') {
      in_quotes = !in_quotes;
    } else if (text[i] == '.' && !in_quotes) {
      parts.emplace_back();
    } else {
      parts.back() += text[i];
    }
  }
  if (in_quotes || parts.size() > 2 || std::ranges::any_of(parts, &std::string::empty)) {
    return fail(R"(a table is named as name or schema.name, not as "{}")", text);
  }
  return TableName{parts.size() == 2 ? parts.front() : "", parts.back()};
}

}  // namespace penstock::postgres
