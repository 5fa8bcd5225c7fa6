#pragma once

#include <string>
#include <vector>

#include "http_client/access.h"

namespace penstock::http {

// A client that adds credentials and a signature to each request. After a 401 it tries once more
// with a new token. Blocking, and used by one thread.
class Session {
 public:
  explicit Session(Access access) : access_(std::move(access)), client_(access_.tls) {}

  Exchange send(Request request, Deadline deadline);

 private:
  Exchange send_with_token(Request request, const std::string& token, Deadline deadline);

  Access access_;
  Client client_;
  std::vector<std::string> headers_;
};

// Connects to the URL's host, and fetches a token if OAuth2 is set. Sends the service no request.
[[nodiscard]] Result<> reach(const Access& access, const std::string& url, Deadline deadline);

}  // namespace penstock::http
