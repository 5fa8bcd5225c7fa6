#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/problems.h"
#include "config/setting.h"
#include "http_client/http_client.h"

namespace penstock::http {

// The `sign` section.
struct SignSettings {
  enum class Scheme : uint8_t { body, standard_webhooks };
  enum class Encoding : uint8_t { hex, base64 };

  void declare(config::Binder& bind);

  config::Setting<std::string> secret;
  config::Setting<Scheme> scheme;
  config::Setting<std::string> algorithm;
  config::Setting<std::string> header;
  config::Setting<std::string> prefix;
  config::Setting<Encoding> encoding;
};

// Signs requests with an HMAC. Immutable.
class Signer {
 public:
  Signer(SignSettings settings, config::Problems& problems);

  // Whether the receiver can tell a repeat by the request's `id`.
  [[nodiscard]] bool sends_id() const {
    return *settings_.scheme == SignSettings::Scheme::standard_webhooks;
  }
  // Appends whole header lines.
  void sign(const Request& request, UnixMillis now, std::vector<std::string>& headers) const;

 private:
  SignSettings settings_;
  std::string key_;
};

}  // namespace penstock::http
