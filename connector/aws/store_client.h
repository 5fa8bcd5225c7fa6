#pragma once

#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "aws/settings.h"
#include "aws/signer.h"
#include "http_client/http_client.h"

namespace penstock::aws {

// The store is down, or refuses a request. The message names the cause and the remedy.
struct StoreError : std::runtime_error {
  explicit StoreError(const std::string& message, bool temporary = false, int http_status = 0)
      : std::runtime_error(message), is_temporary(temporary), status(http_status) {}
  // It may pass without a change by the operator.
  bool is_temporary;
  // 0 if the store has not refused the request.
  int status;
};

// Signs requests about one bucket, sends them and explains the refusals. It keeps a connection for
// each request that ever ran at the same time. Blocking, and thread-safe.
class StoreClient {
 public:
  struct Request {
    // Completes "cannot ... s3://bucket/key".
    const char* action = "";
    const char* method = "GET";
    // Empty for the bucket itself.
    std::string key;
    Fields query;
    Fields headers;
    std::string_view body;
    // The error codes that the caller deals with.
    std::vector<std::string_view> expected;
    // The outermost element of a successful reply, if that is XML.
    std::string_view result;
  };

  struct Response {
    // One of the expected codes, or empty after a success.
    std::string error;
    std::string body;
    std::string etag;
  };

  StoreClient(std::string bucket, StoreOptions options, const Logger& log);

  // Throws `StoreError`.
  Response send(const Request& request, Deadline deadline);

  [[nodiscard]] const StoreOptions& options() const { return options_; }
  [[nodiscard]] std::string url_of(std::string_view key) const {
    return fmt::format("s3://{}/{}", bucket_, key);
  }

 private:
  [[nodiscard]] std::unique_ptr<http::Client> take_connection();
  [[nodiscard]] std::string remedy_for(const std::string& code, const std::string& region,
                                       const Credentials& credentials) const;

  const std::string bucket_;
  const StoreOptions options_;
  const Secrets secrets_;
  std::string scheme_;
  std::string host_;
  // What stands before a key in the path. It ends with a slash.
  std::string root_;
  CredentialCache credentials_;
  // Guards the connections.
  std::mutex mutex_;
  std::vector<std::unique_ptr<http::Client>> idle_connections_;
};

}  // namespace penstock::aws
