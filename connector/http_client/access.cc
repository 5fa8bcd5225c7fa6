#include "http_client/access.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "config/combinations.h"

namespace penstock::http {
namespace {

using config::Type;
using config::Value;

Result<> check_user(const Value& user) {
  if (user.text.contains(':')) return fail("a Basic user name cannot have a colon");
  return {};
}

void check_one_authorization(const AccessSettings& settings, const Value& headers,
                             config::Problems& problems) {
  std::vector<const Value*> given;
  for (const Value& header : headers.children) {
    if (to_lower(header.key) == "authorization") given.push_back(&header);
  }
  if (settings.basic_auth.given) given.push_back(&settings.basic_auth);
  if (settings.oauth2.given) given.push_back(&settings.oauth2);
  if (given.size() > 1)
    problems.error(given[1]->where, R"("{}" and "{}" both set the Authorization header; keep one)",
                   given[0]->key, given[1]->key);
}

}  // namespace

void BasicAuthSettings::declare(config::Binder& bind) {
  bind(username, {.name = "username",
                  .help = "The user name for Basic authentication.",
                  .required = true,
                  .check = check_user});
  bind(password,
       {.name = "password", .help = "The password for Basic authentication.", .secret = true});
}

void OAuth2Settings::declare(config::Binder& bind) {
  bind(token_url, {.name = "token_url",
                   .help = "The URL that issues tokens for OAuth2 client credentials.",
                   .required = true,
                   .check = [](const Value& url) { return check_url(url.text); }});
  bind(client_id, {.name = "client_id", .help = "The OAuth2 client id.", .required = true});
  bind(client_secret, {.name = "client_secret",
                       .help = "The OAuth2 client secret.",
                       .required = true,
                       .secret = true});
  bind(scope, {.name = "scope", .help = "The scope to request, if the issuer needs one."});
  bind(audience, {.name = "audience", .help = "The audience to request, if the issuer needs one."});
  bind(client_auth,
       {.name = "client_auth",
        .type = Type::choice,
        .help =
            "Whether the client id and secret are sent in a Basic header or in the request's body.",
        .fallback = "basic",
        .words = {"basic", "body"}});
}

void AccessSettings::declare(config::Binder& bind) {
  bind(tls, {.name = "tls"});
  bind(basic_auth, {.name = "basic_auth"});
  bind(oauth2, {.name = "oauth2"});
  bind(sign, {.name = "sign"});
}

void Access::use_basic(const std::string& username, const std::string& password,
                       const Secrets& secrets) {
  authorization = basic_authorization(username, password);
  secrets.remember(authorization.substr(authorization.rfind(' ') + 1));
}

Tls read_tls(const config::Section<config::TlsSettings>& tls, config::Problems& problems) {
  config::check_tls_files(tls, problems);
  return {*tls->ca_file, *tls->cert_file, *tls->key_file};
}

std::shared_ptr<Tokens> read_tokens(const OAuth2Settings& oauth, Tls tls, const Logger& log) {
  // A service with a private CA often takes tokens from a public issuer.
  tls.also_trusts_system = true;
  return std::make_shared<Tokens>(
      ClientCredentials{*oauth.token_url, *oauth.client_id, *oauth.client_secret, *oauth.scope,
                        *oauth.audience, *oauth.client_auth == OAuth2Settings::ClientAuth::body},
      std::move(tls), log);
}

Access read_access(const AccessSettings& settings, const Value& headers, const Logger& log,
                   config::Problems& problems) {
  check_one_authorization(settings, headers, problems);
  Access access{.tls = read_tls(settings.tls, problems)};
  if (const auto& basic = settings.basic_auth; basic.given)
    access.use_basic(*basic->username, *basic->password, log.secrets());
  if (settings.oauth2.given) access.tokens = read_tokens(*settings.oauth2, access.tls, log);
  if (settings.sign.given) access.signer.emplace(*settings.sign, problems);
  return access;
}

config::Option fixed_headers_option(std::string help) {
  const auto remember = [](const Value& header, const Secrets& secrets) {
    remember_header_secrets(header.key, header.text, secrets);
  };
  const auto check = [](const Value& header) { return check_header(header.key, header.text); };
  return {.name = "headers",
          .type = Type::map,
          .help = std::move(help),
          .children = {{.name = "header", .remember_secrets = remember, .check = check}}};
}

void remember_header_secrets(std::string_view name, const std::string& value,
                             const Secrets& secrets) {
  if (!sounds_secret(name)) return;
  secrets.remember(value);
  secrets.remember(value.substr(value.rfind(' ') + 1));
}

Result<> check_header(std::string_view name, std::string_view value) {
  if (fits_in_header(value)) return check_header_name(name);
  return fail(R"(header "{}" has a line break or control character; remove it)", name);
}

Result<> check_header_name(std::string_view name) {
  const auto is_legal = [](char c) {
    return is_name_char(c) || std::string_view{"!#$%&'*+-.^`|~"}.contains(c);
  };
  if (name.empty() || !std::ranges::all_of(name, is_legal))
    return fail(R"("{}" cannot be a header's name; use letters, digits and dashes)", name);
  const std::string lower = to_lower(name);
  if (lower == "content-length" || lower == "transfer-encoding")
    return fail("{} follows from the body, so Penstock sets this header itself; remove it", name);
  return {};
}

bool fits_in_header(std::string_view text) {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return (c < 0x20 && c != '\t') || c == 0x7F; });
}

}  // namespace penstock::http
