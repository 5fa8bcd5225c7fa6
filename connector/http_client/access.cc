#include "http_client/access.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "config/combinations.h"

namespace penstock::http {
namespace {

using config::Option;
using config::Type;
using config::Value;

Option basic_auth_option() {
  const auto check_user = [](const Value& user) -> Result<> {
    if (user.text.contains(':')) return fail("a Basic user name cannot have a colon");
    return {};
  };
  return {.name = "basic_auth",
          .type = Type::section,
          .children = {{.name = "username",
                        .help = "For a Basic `Authorization` header.",
                        .required = true,
                        .check = check_user},
                       {.name = "password", .help = "Likewise.", .secret = true}}};
}

Option oauth2_option() {
  return {
      .name = "oauth2",
      .type = Type::section,
      .children = {{.name = "token_url",
                    .help = "Where client credentials get a token.",
                    .required = true,
                    .check = [](const Value& url) { return check_url(url.text); }},
                   {.name = "client_id", .help = "As the issuer gave it.", .required = true},
                   {.name = "client_secret", .help = "Likewise.", .required = true, .secret = true},
                   {.name = "scope", .help = "If the issuer needs one."},
                   {.name = "audience", .help = "Likewise."},
                   {.name = "client_auth",
                    .type = Type::choice,
                    .help = "Whether the id and the secret go in a Basic header or in the form.",
                    .fallback = "basic",
                    .words = {"basic", "body"}}}};
}

Option sign_option() {
  const auto check_prefix = [](const Value& prefix) -> Result<> {
    if (!fits_in_header(prefix.text))
      return fail(R"("prefix" has a line break or control character; remove it)");
    return {};
  };
  return {.name = "sign",
          .type = Type::section,
          .children = {{.name = "secret",
                        .help = "The key for an HMAC of the body, as it is sent.",
                        .required = true,
                        .secret = true},
                       {.name = "algorithm",
                        .type = Type::choice,
                        .help = "Its hash.",
                        .fallback = "sha256",
                        .words = {"sha256", "sha512", "sha1"}},
                       {.name = "header",
                        .help = "Where it goes.",
                        .fallback = "X-Signature",
                        .check = [](const Value& name) { return check_header_name(name.text); }},
                       {.name = "prefix",
                        .help = "Stands before it.",
                        .computed_default = "the algorithm and `=`",
                        .check = check_prefix},
                       {.name = "encoding",
                        .type = Type::choice,
                        .help = "How it is spelled.",
                        .fallback = "hex",
                        .words = {"hex", "base64"}}}};
}

void check_one_authorization(const Value& owner, config::Problems& problems) {
  std::vector<const Value*> given;
  for (const Value& header : owner["headers"].children) {
    if (to_lower(header.key) == "authorization") given.push_back(&header);
  }
  for (const char* key : {"basic_auth", "oauth2"}) {
    if (owner[key].given) given.push_back(&owner[key]);
  }
  if (given.size() > 1)
    problems.error(given[1]->where, R"("{}" and "{}" both set the Authorization header; keep one)",
                   given[0]->key, given[1]->key);
}

}  // namespace

Option tls_option() {
  return {.name = "tls", .type = Type::section, .children = config::tls_files()};
}

std::vector<Option> access_options() {
  return {tls_option(), basic_auth_option(), oauth2_option(), sign_option()};
}

void Access::use_basic(const Value& credentials) {
  authorization = basic_authorization(credentials["username"].text, credentials["password"].text);
  secrets::remember(authorization.substr(authorization.rfind(' ') + 1));
}

Access read_access(const Value& owner, config::Problems& problems) {
  check_one_authorization(owner, problems);
  const Value& tls = owner["tls"];
  config::check_tls_files(tls, problems);
  Access access{.tls = {tls["ca_file"].text, tls["cert_file"].text, tls["key_file"].text}};
  if (owner["basic_auth"].given) access.use_basic(owner["basic_auth"]);
  if (const Value& oauth = owner["oauth2"]; oauth.given) {
    access.tokens = std::make_shared<Tokens>(
        ClientCredentials{oauth["token_url"].text, oauth["client_id"].text,
                          oauth["client_secret"].text, oauth["scope"].text, oauth["audience"].text,
                          oauth["client_auth"].is("body")},
        access.tls);
  }
  if (const Value& sign = owner["sign"]; sign.given) {
    access.signing = {sign["secret"].text, sign["algorithm"].text, sign["header"].text,
                      sign["prefix"].given ? sign["prefix"].text : sign["algorithm"].text + "=",
                      sign["encoding"].is("base64")};
  }
  return access;
}

Result<> check_header_name(std::string_view name) {
  const auto is_legal = [](char c) {
    return is_name_char(c) || std::string_view{"!#$%&'*+-.^`|~"}.contains(c);
  };
  if (name.empty() || !std::ranges::all_of(name, is_legal))
    return fail(R"("{}" cannot be a header's name; use letters, digits and dashes)", name);
  const std::string lower = to_lower(name);
  if (lower == "content-length" || lower == "transfer-encoding")
    return fail("{} follows from the body; remove it", name);
  return {};
}

bool fits_in_header(std::string_view text) {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return (c < 0x20 && c != '\t') || c == 0x7F; });
}

}  // namespace penstock::http
