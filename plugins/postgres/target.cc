#include "postgres/target.h"

#include <libpq-fe.h>

#include <algorithm>
#include <map>

#include "base/handle.h"
#include "base/text.h"

namespace penstock::postgres {
namespace {

// With a bare / or @ in it, a password ends up in the host, the port or the database, which
// libpq's errors quote.
bool has_spilled_password(const std::string& url, const PQconninfoOption* option) {
  for (; url.contains("://") && option->keyword != nullptr; ++option) {
    const std::string_view name = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (name == "port" && value.find_first_not_of("0123456789,") != std::string_view::npos)
      return true;
    if ((name == "host" || name == "dbname") && value.contains('@') && url.contains(value))
      return true;
  }
  return false;
}

}  // namespace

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

Result<std::string> connection_string(const std::string& url) {
  // libpq's own message may quote the password.
  const Handle<PQconninfoOption, PQconninfoFree> parsed{PQconninfoParse(url.c_str(), nullptr)};
  if (!parsed || has_spilled_password(url, parsed.get())) {
    return fail(R"("url" must look like postgresql://user:password@host:5432/database, with )"
                "percent escapes for special characters{}",
                url.starts_with("jdbc:") ? "; leave out jdbc:" : "");
  }
  std::map<std::string, std::string> options{{"connect_timeout", "10"},
                                             {"tcp_user_timeout", "60000"},
                                             {"keepalives_idle", "60"},
                                             {"fallback_application_name", "penstock"}};
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) options[option->keyword] = option->val;
  }
  options["client_encoding"] = "UTF8";
  std::string text;
  for (auto& [name, value] : options) {
    replace_all(value, "\\", "\\\\");
    replace_all(value, "'", "\\'");
    text += fmt::format("{}='{}' ", name, value);
  }
  return text;
}

}  // namespace penstock::postgres
