#pragma once

#include "http_client/http_client.h"
#include "sink/failure.h"

namespace penstock::http {

// On a fixed URL, "not found" is about the sink; on a templated one it may be about the record.
[[nodiscard]] WriteResult judge(const std::expected<Reply, TransportError>& answer,
                                bool is_url_fixed);

}  // namespace penstock::http
