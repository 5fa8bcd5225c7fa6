#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/option.h"
#include "config/problems.h"
#include "config/value.h"
#include "http_client/tokens.h"

namespace penstock::http {

struct Signing {
  std::string secret;
  std::string algorithm;
  std::string header;
  std::string prefix;
  bool in_base64 = false;
};

// How a service lets Penstock in. Copies share their tokens.
struct Access {
  // From the section's `username` and `password`.
  void use_basic(const config::Value& credentials);

  Tls tls;
  // A whole line, or empty.
  std::string authorization;
  std::shared_ptr<Tokens> tokens;
  std::optional<Signing> signing;
};

// `tls`, `basic_auth`, `oauth2` and `sign`.
[[nodiscard]] std::vector<config::Option> access_options();
[[nodiscard]] config::Option tls_option();
[[nodiscard]] Access read_access(const config::Value& owner, config::Problems& problems);

[[nodiscard]] Result<> check_header_name(std::string_view name);
[[nodiscard]] bool fits_in_header(std::string_view text);

}  // namespace penstock::http
