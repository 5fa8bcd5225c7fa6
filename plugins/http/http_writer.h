#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/compression.h"
#include "http/bulk_reply.h"
#include "http_client/access.h"
#include "sink/sink.h"

namespace penstock::http {

enum class BodyFormat : uint8_t { json, ndjson, json_array, lines };

// An item's cells are: the URL unless it is fixed, the templated headers, and last the body.
struct Endpoint {
  std::optional<std::string> fixed_url;
  std::string method;
  BodyFormat format = BodyFormat::json;
  // Whole lines.
  std::vector<std::string> fixed_headers;
  // Names.
  std::vector<std::string> templated_headers;
  // Empty for none.
  std::string idempotency_header;
  Compression compression = Compression::none;
  Access access;
  Verdicts verdicts;
  std::optional<BulkReply> bulk_reply;
};

[[nodiscard]] std::unique_ptr<Writer> make_writer(Endpoint endpoint);

}  // namespace penstock::http
