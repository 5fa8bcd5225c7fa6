#include "postgres/connection_string.h"

#include <libpq-fe.h>

#include <map>

#include "base/handle.h"
#include "base/text.h"

namespace penstock::postgres {
namespace {

// Part of a password with an unescaped / or @ ends up in the host, the port or the database name,
// which libpq's errors quote.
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
