#pragma once

#include <map>
#include <string>
#include <string_view>

#include "aws/credentials.h"

// AWS's Signature Version 4. libcurl's own signs `?uploads`, unsorted queries and a `=` in a path
// wrongly, and cannot sign a URL.
namespace penstock::aws {

using Fields = std::map<std::string, std::string>;

struct Scope {
  std::string region;
  std::string service;
};

struct Unsigned {
  std::string method;
  // From `encode_path`.
  std::string path;
  // Not encoded.
  Fields query;
  // With names in lower case. It must have `host`.
  Fields headers;
  // The SHA-256 of the body, in hexadecimal.
  std::string payload_hash;
};

// Percent-encodes everything but the slashes.
[[nodiscard]] std::string encode_path(std::string_view path);
// Percent-encoded and sorted, as it is both signed and sent.
[[nodiscard]] std::string to_query(const Fields& query);

// All headers of the signed request.
[[nodiscard]] Fields sign_headers(Unsigned request, const Scope& scope,
                                  const Credentials& credentials, UnixMillis time);

// The query of a URL that carries its own signature.
[[nodiscard]] std::string sign_query(Unsigned request, const Scope& scope,
                                     const Credentials& credentials, UnixMillis time,
                                     std::chrono::seconds life);

}  // namespace penstock::aws
