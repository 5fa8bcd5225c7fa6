#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/compression.h"
#include "http/bulk_reply.h"
#include "http_client/access.h"
#include "requests/address.h"
#include "sink/sink.h"

namespace penstock::http {

enum class BodyFormat : uint8_t { json, ndjson, json_array, lines };

// An item's cells are: those of the address, and last the body.
struct Endpoint {
  Address address;
  std::string method;
  BodyFormat format = BodyFormat::json;

  // Empty for none.
  std::string idempotency_header;
  Compression compression = Compression::none;
  Access access;
  Verdicts verdicts;
  std::optional<BulkReply> bulk_reply;
};

[[nodiscard]] std::unique_ptr<Writer> make_writer(Endpoint endpoint);

}  // namespace penstock::http
