#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/combinations.h"
#include "http_client/signing.h"
#include "http_client/tokens.h"

namespace penstock::http {

// The TLS settings, credentials and signing for one service. Copies share their OAuth2 tokens.
struct Access {
  void use_basic(const std::string& username, const std::string& password, const Secrets& secrets);

  Tls tls;
  // Whole lines that every request has.
  std::vector<std::string> headers;
  // The whole `Authorization` header line, or empty.
  std::string authorization;
  std::shared_ptr<Tokens> tokens;
  std::optional<Signer> signer;
};

struct BasicAuthSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> username;
  config::Setting<std::string> password;
};

struct OAuth2Settings {
  enum class ClientAuth : uint8_t { basic, body };

  void declare(config::Binder& bind);

  config::Setting<std::string> token_url;
  config::Setting<std::string> client_id;
  config::Setting<std::string> client_secret;
  config::Setting<std::string> scope;
  config::Setting<std::string> audience;
  config::Setting<ClientAuth> client_auth;
};

// The keys that HTTP sinks and look-ups share for signing in.
struct AccessSettings {
  void declare(config::Binder& bind);

  config::Section<config::TlsSettings> tls;
  config::Section<BasicAuthSettings> basic_auth;
  config::Section<OAuth2Settings> oauth2;
  config::Section<SignSettings> sign;
};

[[nodiscard]] Tls read_tls(const config::Section<config::TlsSettings>& tls,
                           config::Problems& problems);
[[nodiscard]] std::shared_ptr<Tokens> read_tokens(const OAuth2Settings& oauth, Tls tls,
                                                  const Logger& log);
// `headers` is the sink's or look-up's setting, which may have an Authorization header of its own.
[[nodiscard]] Access read_access(const AccessSettings& settings, const config::Value& headers,
                                 const Logger& log, config::Problems& problems);

// A map of headers that have no record data.
[[nodiscard]] config::Option fixed_headers_option(std::string help);
// These two are for one header of any such map.
void remember_header_secrets(std::string_view name, const std::string& value,
                             const Secrets& secrets);
[[nodiscard]] Result<> check_header(std::string_view name, std::string_view value);

[[nodiscard]] Result<> check_header_name(std::string_view name);
[[nodiscard]] bool fits_in_header(std::string_view text);

}  // namespace penstock::http
