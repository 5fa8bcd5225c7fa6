#pragma once

#include <memory>
#include <optional>

#include "http/bodies.h"
#include "http/bulk_reply.h"
#include "requests/endpoint.h"
#include "sink/sink.h"

namespace penstock::http {

// An item's cells are those of the endpoint's address, and last the body.
[[nodiscard]] std::unique_ptr<Writer> make_writer(Endpoint endpoint, BodyLayout layout,
                                                  std::optional<BulkReply> bulk_reply);

}  // namespace penstock::http
