#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "base/secrets.h"
#include "base/units.h"

namespace penstock::http {

struct Request {
  std::string method;
  std::string url;
  // Whole lines, from `header_line`.
  std::span<const std::string> headers;
  std::string_view body;
  // How much of the reply's body is kept: more than `excerpt` shows, so that no secret is cut in
  // two.
  size_t reply_limit = 16 * KiB;
  // The same for each try of these data. Empty if they have none. Only a `Session` uses it.
  std::string_view id;
};

// The first KiB of a reply's text, without secrets, for a message.
[[nodiscard]] std::string excerpt(std::string_view text, const Secrets& secrets);

struct Reply {
  int status = 0;
  std::string body_start;
  // Whether `body_start` is the whole body.
  bool is_whole = false;
  std::optional<Duration> retry_after;
};

struct TransportError {
  enum class Kind : uint8_t {
    no_connection,  // nothing was sent
    timeout,
    broken,    // reset, or answered with something that is not HTTP
    no_token,  // nothing was sent, since there is no token to send it with
  };
  Kind kind = Kind::broken;
  // Names the host at most, since the rest of a URL may be a secret.
  std::string message;
};

using Exchange = std::expected<Reply, TransportError>;

// Names of PEM files. Any may be empty.
struct Tls {
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  // Otherwise `ca_file` replaces the system's CA certificates.
  bool also_trusts_system = false;
};

// One connection, kept alive between requests. It follows no redirect, and speaks only HTTP and
// HTTPS. Blocking, and used by one thread.
class Client {
 public:
  explicit Client(const Tls& tls);
  ~Client();

  // For an address that only this machine can reach.
  void bypass_proxies();

  Exchange send(const Request& request, Deadline deadline);
  // Of the latest reply. Empty if it has none of that name.
  [[nodiscard]] std::string reply_header(const char* name) const;

  // Connects, with TLS for an https URL, and sends nothing. The client cannot be used afterwards.
  Result<> reach(const std::string& url, Deadline deadline) &&;

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

// Requires a value with no line break or NUL.
[[nodiscard]] std::string header_line(std::string_view name, std::string_view value);

[[nodiscard]] Result<> check_url(const std::string& url);

// Leaves only letters, digits and - . _ ~ as they are.
void append_percent_encoded(std::string& out, std::string_view text);

[[nodiscard]] std::string library_version();

}  // namespace penstock::http
