#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/log.h"
#include "http_client/http_client.h"

namespace penstock::http {

struct ClientCredentials {
  std::string token_url;
  std::string client_id;
  std::string client_secret;
  std::string scope;
  std::string audience;
  // Whether the id and secret go in the request's body. Otherwise they go in a Basic header.
  bool in_body = false;
};

// OAuth 2 access tokens, fetched once for all threads that share this object, and renewed before
// they expire. Thread-safe.
class Tokens {
 public:
  struct Token {
    std::string text;
    // Whether this call of get() fetched the token.
    bool is_fresh = false;
  };

  Tokens(ClientCredentials credentials, Tls tls, Logger log)
      : credentials_(std::move(credentials)), tls_(std::move(tls)), log_(std::move(log)) {}

  Result<Token> get(Deadline deadline);
  // If `token` is still the current one, the next get() fetches a new one.
  void discard(const std::string& token);

 private:
  Result<> fetch(Deadline deadline);

  const ClientCredentials credentials_;
  const Tls tls_;
  const Logger log_;
  std::mutex mutex_;
  std::string token_;
  TimePoint renew_at_;
  TimePoint expires_at_;
};

// A whole `Authorization` line.
[[nodiscard]] std::string basic_authorization(std::string_view user, std::string_view password);

}  // namespace penstock::http
