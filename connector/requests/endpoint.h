#pragma once

#include <string>
#include <vector>

#include "base/compression.h"
#include "http_client/session.h"
#include "requests/address.h"
#include "requests/verdicts.h"

// What the sinks that send their batches over HTTP share.
namespace penstock::http {

struct EndpointSettings {
  void declare(config::Binder& bind);

  config::Setting<Compression> compression;
  config::Setting<std::string> rate_limit;
  config::Section<StatusSettings> status;
  AccessSettings access;
};

// Where a sink sends its requests, and how. Threads share it, read-only.
struct Endpoint {
  Endpoint(const config::Value& url, const config::Value& headers, const EndpointSettings& settings,
           const Logger& log, config::Problems& problems);

  Address address;
  std::string method = "POST";
  // The header for a request's id, or empty for none.
  std::string id_header;
  Compression compression;
  Access access;
  Verdicts verdicts;
};

// One lane's connection to an endpoint. Blocking.
class EndpointClient {
 public:
  explicit EndpointClient(Endpoint endpoint)
      : endpoint_(std::move(endpoint)), session_(endpoint_.access) {}

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  // Fills in the request's method, URL and headers from `cells`, which are as `Address` needs them,
  // and compresses its body. Returns the reply if its status counts as a success.
  SinkResult<Reply> send(Request request, std::span<const Cell> cells, Deadline deadline);

 private:
  Endpoint endpoint_;
  Session session_;
  std::vector<std::string> headers_;
  std::string compressed_;
};

// The most bytes that a reply with an entry for each of this many records may have.
[[nodiscard]] size_t bulk_reply_limit(size_t records);

}  // namespace penstock::http
